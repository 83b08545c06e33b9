// Sends files as one stream in chunks, and carries on from where the server says it stands.
import { Refused, api, newKey } from "./api.js";

const CHUNK_BYTES = 4 * 1024 * 1024;
const RETRY_MS = 1500;
const CONFLICT = 409;

const text = document.getElementById("upload").dataset;
const [drop, sending, state, bar, sentSize, problem] = [
  "drop", "sending", "sending-state", "sent", "sent-size", "upload-problem",
].map((id) => document.getElementById(id));

for (const input of drop.querySelectorAll("input")) {
  input.addEventListener("change", () => {
    send([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
    input.value = "";
  });
}
// On the whole window, or a near miss would make the browser open the file instead.
addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
addEventListener("dragleave", () => drop.classList.remove("over"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? filesIn(entry) : [{ file, name: file.name }];
  });
  Promise.all(found).then((lists) => send(lists.flat()), () => fail(text.unreadable));
});

async function filesIn(entry) {
  if (entry.isFile) {
    return [{ file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const children = [];
  // A folder is read a hundred entries at a time.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    children.push(...batch);
  }
  return (await Promise.all(children.map(filesIn))).flat();
}

async function send(chosen) {
  if (!chosen.length || !sending.hidden) return;
  chosen.sort((a, b) => (a.name < b.name ? -1 : 1));
  const stream = new Blob(chosen.map(({ file }) => file));
  const files = chosen.map(({ file, name }) => ({ name, size: file.size, modified: file.lastModified }));
  showSending(true);
  try {
    const key = newKey();
    let upload = await retryUntilAnswered(() => api("POST", text.url, { files, modality: text.modality }, { key }));
    while (!upload.scan) {
      showProgress(upload);
      const chunk = await stream.slice(upload.received, upload.received + CHUNK_BYTES).arrayBuffer();
      upload = await retryUntilAnswered(() => putChunk(upload, chunk));
    }
    showProgress(upload);
    removeEventListener("beforeunload", askFirst);
    location.assign(`/scans/${upload.scan}/`);
  } catch (error) {
    fail(error instanceof Refused ? error.message : text.unreadable);
  }
}

async function putChunk({ id, received }, chunk) {
  try {
    return await api("PUT", `/api/v1/uploads/${id}/chunks/${received}/`, chunk);
  } catch (error) {
    if (error.status !== CONFLICT) throw error;
    return api("GET", `/api/v1/uploads/${id}/`); // The chunk arrived, but its answer was lost.
  }
}

async function retryUntilAnswered(request) {
  for (;;) {
    try {
      const answer = await request();
      state.textContent = text.sending;
      return answer;
    } catch (error) {
      if (error instanceof Refused) throw error;
      state.textContent = text.waiting;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

function showSending(isSending) {
  [drop.hidden, sending.hidden, problem.hidden] = [isSending, !isSending, true];
  state.textContent = text.sending;
  (isSending ? addEventListener : removeEventListener)("beforeunload", askFirst);
}

function showProgress({ received, size }) {
  [bar.max, bar.value] = [size, received];
  sentSize.textContent = `${Math.round(received / 1e6)} / ${Math.round(size / 1e6)} MB`;
}

function fail(message) {
  showSending(false);
  [problem.textContent, problem.hidden] = [message, false];
}

function askFirst(event) {
  event.preventDefault();
}
