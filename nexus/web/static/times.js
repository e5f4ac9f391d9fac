// Times, as the reader would say them.

const FORMATS = {
  hour: { hour: "numeric", minute: "2-digit" },
  day: { month: "short", day: "numeric", timeZone: "UTC" },
  time: { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
  clock: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
};

function ago(date) {
  const minutes = (Date.now() - date) / 60000;
  const span = Math.abs(minutes);
  if (span < 1) return "just now";
  const words = span < 60 ? `${Math.floor(span)} min` : span < 2880 ? `${Math.floor(span / 60)} h` : `${Math.floor(span / 1440)} days`;
  return minutes > 0 ? `${words} ago` : `in ${words}`;
}

export function tellTimes(within) {
  for (const element of within.querySelectorAll("time")) {
    const date = new Date(element.dateTime);
    const format = FORMATS[element.dataset.style];
    const text = format ? date.toLocaleString(undefined, format) : ago(date);
    if (element.textContent === text) continue;
    element.textContent = text;
    element.title = date.toLocaleString();
  }
}
