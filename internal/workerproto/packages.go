package workerproto

// RequireSuffix follows a package's name in the name of its build for require, if it has one of its own.
const RequireSuffix = ".cjs"
