// Yarn puts a `node` of its own first on the PATH of scripts. This makes that one call Earnest's shim.
process.execPath = `${process.env.EARNEST_PROBE}/bin/node`;
