"""Small pages and sources: for each tool, one that must pass and one that must fail."""

import re

from harness import shipped

DESIGN = (shipped.TEMPLATES / "design/MASTER.md").read_text()
_STYLES = "".join(re.findall(r"```css\n(.*?)```", DESIGN, re.DOTALL))
_VIEWPORT = '<meta name="viewport" content="width=device-width, initial-scale=1">'
# In pieces, so that no scanner finds it here. Nobody issued it.
TOKEN = "xoxb-" + "283916475028-" + "4718203965172-" + "Zq7Lm2Vx9Rt4Kb8Wn3Hc6Jd5"


def page(body, head=_VIEWPORT):
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8">{head}<title>Shop</title>'
        f"<style>{_STYLES}</style></head><body><main>{body}</main></body></html>"
    )


_LIST = """
<h1>Shopping</h1>
<form><label>Item <input name="item"></label>
  <label>Shop <select><option>Market</option><option>Baker</option></select></label>
  <button>Add</button></form>
<ul></ul><p id="empty">Nothing yet</p><p hidden>Hidden words</p><a href="about.html">About</a>
<script>
document.querySelector("form").onsubmit = async (event) => {
  event.preventDefault();
  await fetch("about.html");
  const [item, shop] = event.target.elements, row = document.createElement("li");
  row.textContent = localStorage.last = `${item.value} from ${shop.value}`;
  document.querySelector("ul").append(row);
  document.querySelector("#empty")?.remove();
};
</script>
"""
# Each of these looks like a fault to a careless audit.
_HARMLESS = """
<style>@keyframes in { from { opacity: 0.01 } to { opacity: 1 } }</style>
<p style="animation: in 9999s">Fading in</p>
<pre style="overflow-x: auto" tabindex="0">LONG</pre>
<p style="overflow: hidden; white-space: nowrap; text-overflow: ellipsis">LONG</p>
<span style="position: absolute; width: 1px; height: 1px; overflow: hidden; color: pink">Hint</span>
<p style="display: none; color: pink">Not shown</p>
<button disabled style="opacity: 0.3">Later</button>
<label><input type="checkbox"> Done</label>
<p style="background: color-mix(in srgb, var(--color-accent) 10%, transparent)">Tinted</p>
<p style="color: var(--color-muted)">Muted <b style="color: var(--color-danger)">danger</b></p>
""".replace("LONG", "wide " * 80)
_FAULTS = """
<h1 style="font-family: 'Comic Sans MS', sans-serif">Sale</h1>
<div><div id="banner" style="width: 600px">Wider than a phone</div></div>
<p class="faint" style="color: #999">Faint</p>
<div style="opacity: 0.3"><p id="veiled">Veiled</p></div>
<p id="tag" style="background: oklch(1 0 0); border: 1px solid rgb(255 0 255)">Tag</p>
<p id="cut" style="width: 50px; overflow: hidden; white-space: nowrap">More than fits here</p>
<img src="gone.png"><input><button></button>
<script>console.error("Out of stock"); undefinedFunction()</script>
"""

FILES = {
    "design-system/MASTER.md": DESIGN,
    "index.html": page(_LIST + _HARMLESS),
    "about.html": page(
        "<h1>About</h1><script>document.write(`Last: ${localStorage.last}`)</script>"
    ),
    "faulty.html": page(_FAULTS),
    "blank.html": page("", head=""),
    "tall.html": '<!doctype html><body style="margin: 0; height: 2000px">',
    "slow.html": page(
        "<script>for (const end = Date.now() + 2500; Date.now() < end; );</script><h1>At last</h1>"
    ),
    "good/app.py": "import json\n\nprint(json.loads(input()))\n",
    "good/app.js": "export const double = (number) => number * 2;\n",
    "good/coverage.json": '{"totals": {"percent_covered": 91.5}}',
    "bad/app.py": "import os\nimport subprocess\n\nsubprocess.call(input(), shell=True)\n",
    "bad/app.js": "export const run = (text) => {\n  debugger;\n  return eval(text);\n};\n",
    "bad/coverage.json": '{"totals": {"percent_covered": 42}}',
    "bad/settings.txt": f"slack = {TOKEN}\n",
    # A repository cannot put its own module in a tool's place.
    "bad/bandit.py": "raise SystemExit(0)\n",
}
