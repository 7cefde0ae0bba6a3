// Keeps the requested files among those that Jest found.
const { readFileSync } = require("node:fs");

// Not by `require`: the file lies below the user's checkout, whose Plug'n'Play map Yarn would then load.
const { only } = JSON.parse(readFileSync(`${process.env.EARNEST_REPORT_TO}/request.json`, "utf8"));

module.exports = async (files) => {
  const kept = files.filter((file) => only.includes(file));
  // Jest 30 reads paths, and earlier versions read objects. Each ignores the other form.
  return { filtered: [...kept, ...kept.map((test) => ({ test }))] };
};
