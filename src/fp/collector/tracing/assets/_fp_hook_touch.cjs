// Notes the names of what this Node reads, looks for, starts and connects to. It never notes a value.
'use strict'

const childProcess = require('child_process')
const fs = require('fs')
const net = require('net')
const path = require('path')

const READERS = ['access', 'exists', 'lstat', 'open', 'opendir', 'readdir', 'readFile', 'stat']

module.exports = (fp) => {
  const seen = new Set()

  function touch(kind, name) {
    if (typeof name !== 'string' || name.startsWith(__dirname) || seen.has(kind + name)) return
    seen.add(kind + name)
    fp.note(kind, name, 0)
  }

  function touchFile(name) {
    const text = name && name.protocol === 'file:' ? decodeURIComponent(name.pathname) : name
    if (typeof text === 'string' && !text.includes('/node_modules/')) touch('file', path.resolve(text))
  }

  function touchAddress(first, second) {
    const options = Array.isArray(first) ? first[0] : typeof first === 'object' ? first : { port: first, host: second }
    if (options.path) touchFile(options.path)
    else touch('address', `${typeof options.host === 'string' ? options.host : 'localhost'}:${options.port}`)
  }

  /** A proxy keeps the function's own properties, such as the one that `util.promisify` looks for. */
  function before(owner, name, listener) {
    if (!owner || typeof owner[name] !== 'function') return
    const listen = fp.guarded(listener)
    owner[name] = new Proxy(owner[name], {
      apply(target, self, values) {
        listen(...values)
        return Reflect.apply(target, self, values)
      },
    })
  }

  function watchVariables() {
    const real = process.env
    let walk = [] // the names that a copy of the variables is about to ask for, the next one last
    const read = (name) => (walk[walk.length - 1] === name ? walk.pop() : name in Object.prototype || touch('variable', name))
    const watched = new Proxy(real, {
      get: (_, name) => (read(name), real[name]),
      has: (_, name) => (walk.includes(name) || touch('variable', name), name in real),
      set: (_, name, value) => ((real[name] = value), true),
      ownKeys: () => ((walk = Reflect.ownKeys(real).reverse()), Reflect.ownKeys(real)),
    })
    process.env = watched
    const clone = global.structuredClone // which refuses a proxy
    if (clone) global.structuredClone = (value, ...rest) => clone(value === watched ? real : value, ...rest)
  }

  fp.note('tracer', 'node', 0)
  for (const name of READERS) {
    before(fs, name, touchFile)
    before(fs, name + 'Sync', touchFile)
    before(fs.promises, name, touchFile)
  }
  before(childProcess.ChildProcess.prototype, 'spawn', (options) => touch('program', options.file))
  before(childProcess, 'spawnSync', (file) => touch('program', file))
  before(childProcess, 'execFileSync', (file) => touch('program', file))
  before(childProcess, 'execSync', (line) => touch('program', /^\s*([\w./-]+(?=\s|$))?/.exec(line)[1]))
  before(net.Socket.prototype, 'connect', touchAddress)
  watchVariables()
  const { syncBuiltinESMExports } = require('module')
  if (syncBuiltinESMExports) syncBuiltinESMExports()
}
