"""Each package ecosystem's lockfile formats and checks, a folder for each."""
