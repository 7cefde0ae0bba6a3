// Keeps the requested files among those that Jest found.
const { only } = require(`${process.env.EARNEST_REPORT_TO}/request.json`);

module.exports = async (files) => {
  const kept = files.filter((file) => only.includes(file));
  // Jest 30 reads paths, and earlier versions read objects. Each ignores the other form.
  return { filtered: [...kept, ...kept.map((test) => ({ test }))] };
};
