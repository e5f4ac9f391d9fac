// Loaded with `--require`, it writes what became of each of uvu's tests to $UVU_TAP, as TAP.
// uvu has no reporters. It names the running test in its suite's context, and prints a mark after it.
const { writeFileSync } = require('fs');

const tests = [];
let running = null;

Object.defineProperty(Object.prototype, '__test__', {
  configurable: true,
  set(initial) {
    let title = initial;
    Object.defineProperty(this, '__test__', {
      configurable: true,
      enumerable: true,
      get: () => title,
      set(next) {
        title = next;
        // A test has not passed until its mark says so.
        running = next ? { suite: this.__suite__, title, passed: false } : null;
        if (running) tests.push(running);
      },
    });
  },
});

const write = process.stdout.write;
process.stdout.write = function (text) {
  const mark = running && /^(?:\x1b\[\d+m)*([•✘]) (?:\x1b\[\d+m)*$/.exec(text);
  if (mark) running.passed = mark[1] === '•';
  return write.apply(this, arguments);
};

process.on('exit', () => {
  const lines = tests.map(({ suite, title, passed }, at) => {
    const name = (suite ? `${suite} > ${title}` : `${title}`).replace(/[\\#]/g, '\\$&');
    return `${passed ? 'ok' : 'not ok'} ${at + 1} - ${name.replace(/[\r\n]+/g, ' ')}\n`;
  });
  // npx, and any program that a test starts, load this file too.
  if (lines.length) writeFileSync(process.env.UVU_TAP, `${lines.join('')}1..${lines.length}\n`);
});
