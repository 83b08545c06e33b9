// The presenter's view of the CT goes to the server, and from there to everyone else's viewer.
import { api } from "./api.js";
import { fromHash, toHash } from "./viewer/link.js";

const SEND_EVERY_MS = 150;

const meeting = () => document.getElementById("meeting").dataset;
const viewer = () => document.querySelector("slice-viewer");

let shared; // The last view that was sent or followed
let sharedWith; // The viewer that it was of

async function present() {
  const [{ look, case: case_id }, shown] = [meeting(), viewer()];
  const view = look && shown?.state && toHash(shown.state);
  if (view && (view !== shared || shown !== sharedWith)) {
    await api("POST", look, { case_id, view }).then(() => ([shared, sharedWith] = [view, shown]), () => {});
  }
  setTimeout(present, SEND_EVERY_MS);
}

/** A follower can look around by themselves, until the presenter next moves. */
function follow() {
  const [{ view, case: of }, shown] = [document.getElementById("view").dataset, viewer()];
  if (meeting().look || !view || of !== meeting().case || !shown?.state) return;
  if (view === shared && shown === sharedWith) return;
  [shared, sharedWith] = [view, shown];
  history.replaceState(null, "", view); // A viewer that has yet to start goes by the address.
  shown.set(fromHash(view));
}

new MutationObserver(follow).observe(document.querySelector("main"), { childList: true, subtree: true });
follow();
present();
