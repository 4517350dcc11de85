// Users' text only ever goes into the page as textContent.
const $ = (id) => document.getElementById(id);
const COLOURS = {
  anger: "#d1495b", disgust: "#6a994e", fear: "#8e6bbf", joy: "#e9a820",
  neutral: "#8d99ae", sadness: "#3b6ea5", surprise: "#21a5a0",
};
const TABLES = /\.(csv|tsv|txt|jsonl|json|xlsx|xls|ods|parquet)$/i;
const ELECTRODES = /^%OpenBCI|(TP9|AF3|Fp1)\W.*(TP10|AF4|Fp2)\W/i;
let models = [];

function colour(label) {
  const hue = [...label].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 7);
  return COLOURS[label] ?? `hsl(${hue} 55% 50%)`;
}

function element(tag, text = "", style = {}) {
  const made = Object.assign(document.createElement(tag), { textContent: text });
  Object.assign(made.style, style);
  return made;
}

async function ask(path, body) {
  const headers = $("token").value ? { Authorization: `Bearer ${$("token").value}` } : {};
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body });
  if (response.status === 401) $("token-label").hidden = false;
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

async function loadModels() {
  try {
    ({ models } = await (await ask("v1/models")).json());
    $("model").length = 1;
    $("model").append(...models.map(({ name }) => new Option(name, name)));
    $("text-status").textContent = "";
  } catch (error) {
    $("text-status").textContent = error.message;
  }
}

// Typing

let explaining = false;

async function explainText() {
  if (explaining) return; // The request in flight looks again when it ends.
  explaining = true;
  const text = $("text").value;
  try {
    const body = JSON.stringify({ texts: [text], model: $("model").value || null });
    showExplanation(text, (await (await ask("v1/explain", body)).json()).explanations[0]);
  } catch (error) {
    $("text-status").textContent = error.message;
  }
  explaining = false;
  if ($("text").value !== text) explainText();
}

function showExplanation(text, { prediction, status, estimates, parts }) {
  $("text-status").textContent = prediction ?? (text.trim() ? status : "");
  const letters = [...text]; // The server counts code points.
  const largest = Math.max(...parts.map(({ weight }) => weight), 1e-6);
  const pieces = [];
  let at = 0;
  for (const { start, end, name, weight } of parts.sort((a, b) => a.start - b.start)) {
    const share = Math.round((60 * Math.max(weight, 0)) / largest);
    const background = `color-mix(in srgb, ${colour(prediction)} ${share}%, transparent)`;
    pieces.push(letters.slice(at, start).join(""), element("span", name, { background }));
    at = end;
  }
  $("words").replaceChildren(...pieces);
  const likeliest = Object.entries(estimates).sort((a, b) => b[1] - a[1]).slice(0, 7);
  $("bars").replaceChildren(...likeliest.map(([label, value]) => {
    const bar = Object.assign(element("div"), { className: "bar" });
    const style = { width: `${Math.min(100 * value, 100)}%`, background: colour(label) };
    bar.append(element("span", label), element("i", "", style), element("span", value.toFixed(2)));
    return bar;
  }));
}

// Files

async function isTable(file) {
  const chosen = models.find(({ name }) => name === $("model").value);
  if (!TABLES.test(file.name) || chosen?.modalities.includes("eeg")) return false;
  const readsTables = models.some(({ modalities }) => /text|features/.test(modalities));
  return readsTables && !ELECTRODES.test(await file.slice(0, 2000).text());
}

async function send(file) {
  $("file-status").textContent = `Reading ${file.name}…`;
  $("download").hidden = $("player").hidden = true;
  $("player").pause();
  showTimeline([]);
  const form = new FormData();
  form.append("files", file);
  for (const id of ["model", "column", "rate"]) if ($(id).value) form.append(id, $(id).value);
  try {
    $("file-status").textContent = await ((await isTable(file)) ? labelTable : scan)(file, form);
  } catch (error) {
    $("file-status").textContent = error.message;
  }
}

async function labelTable(file, form) {
  const format = /\.(xlsx?|ods)$/i.test(file.name) ? "xlsx" : "csv";
  form.append("format", format);
  const labelled = await (await ask("v1/predict", form)).blob();
  const name = `${file.name.replace(/\.\w+$/, "")}-labelled.${format}`;
  URL.revokeObjectURL($("download").href);
  Object.assign($("download"), {
    href: URL.createObjectURL(labelled), download: name, textContent: `Download ${name}`, hidden: false,
  });
  $("download").focus();
  return "The table is labelled.";
}

async function scan(file, form) {
  form.append("timeline", "true");
  const { predictions } = await (await ask("v1/predict", form)).json();
  const spans = joined(predictions.filter(({ status }) => status === "ok"));
  if ("audio" in predictions[0] || "video" in predictions[0]) {
    URL.revokeObjectURL($("player").src);
    Object.assign($("player"), { src: URL.createObjectURL(file), hidden: false });
  }
  showTimeline(spans);
  return spans.length ? file.name : `${file.name}: ${predictions[0].status}`;
}

// Overlapping windows of EEG with one label make one span.
function joined(rows) {
  const spans = [];
  for (const row of rows) {
    const values = Object.entries(row).filter(([name]) => name.startsWith("predicted_"));
    const label = row.prediction ?? values.map(([name, x]) => `${name.slice(10)} ${x.toFixed(1)}`).join(", ");
    const last = spans.at(-1);
    if (last?.label === label && row.start < last.end) last.end = row.end;
    else spans.push({ label, start: row.start, end: row.end });
  }
  return spans;
}

function showTimeline(spans) {
  const share = (seconds) => `${(100 * seconds) / spans.at(-1).end}%`;
  const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
  const cursor = Object.assign(element("i"), { className: "cursor" });
  const blocks = spans.map(({ label, start, end }) =>
    element("i", "", { left: share(start), width: share(end - start), background: colour(label) }));
  const buttons = spans.map(({ label, start, end }) => {
    const button = element("button", `${clock(start)} to ${clock(end)}: ${label}`, { borderColor: colour(label) });
    button.onclick = () => {
      if ($("player").hidden) return;
      $("player").currentTime = start;
      $("player").play();
    };
    return button;
  });
  $("timeline").replaceChildren(...blocks, ...(spans.length ? [cursor] : []));
  $("segments").replaceChildren(...buttons.map((button) => {
    const item = element("li");
    item.append(button);
    return item;
  }));
  $("player").ontimeupdate = () => {
    const now = $("player").currentTime;
    if (spans.length) cursor.style.left = share(now);
    spans.forEach(({ start, end }, at) => { buttons[at].ariaCurrent = start <= now && now < end; });
  };
}

// Recording

let recorder = null;

async function record() {
  if (recorder) return recorder.stop();
  try {
    const microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
    recorder = new MediaRecorder(microphone);
    recorder.ondataavailable = async ({ data }) => {
      microphone.getTracks().forEach((track) => track.stop());
      recorder = null;
      $("record").textContent = "Record";
      send(await asWav(data));
    };
    recorder.start();
    $("record").textContent = "Stop";
  } catch (error) {
    $("file-status").textContent = `No microphone: ${error.message}`;
  }
}

// Each browser records in a format of its own, and every server reads WAV.
async function asWav(blob) {
  const rate = 16000;
  const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await blob.arrayBuffer());
  const samples = sound.getChannelData(0);
  const words = (...values) => new Uint32Array(values);
  const format = words(16, 0x10003, rate, 4 * rate, 0x200004); // One channel of 32-bit floats.
  const size = samples.byteLength;
  return new File(["RIFF", words(36 + size), "WAVEfmt ", format, "data", words(size), samples], "recording.wav");
}

$("text").oninput = explainText;
$("model").onchange = () => $("text").value && explainText();
$("token").onchange = loadModels;
$("record").onclick = record;
$("file").onchange = ({ target }) => target.files[0] && send(target.files[0]);
$("file").onclick = ({ target }) => { target.value = ""; }; // So that the same file can be sent again.
document.ondragover = (event) => { event.preventDefault(); $("drop").classList.add("over"); };
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  $("drop").classList.remove("over");
  if (event.dataTransfer.files[0]) send(event.dataTransfer.files[0]);
};
loadModels();
