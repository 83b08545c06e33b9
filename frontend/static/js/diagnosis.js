// What follows from a report's diagnosis: the normal text, the follow-up, and whether release is preselected.
// The server checks each again.
const TEXTS = ["impression", "findings"];
const FOLLOWED_UP = /^(nodule|suspected_)/;

const rules = () => JSON.parse(document.getElementById("report-rules").textContent);
const isSame = (one, other) => one.split(/\s+/).join(" ").trim() === other.split(/\s+/).join(" ").trim();
const announceInput = (field) => field.dispatchEvent(new Event("input", { bubbles: true }));

const ticked = (form) => [...form.elements.diagnoses].filter((box) => box.checked).map((box) => box.value);

function isAsDrafted({ elements }, name) {
  return ["", elements[`drafted_${name}`].value, rules().normal[name]].some((text) => isSame(text, elements[name].value));
}

// Preselects release for a plain report, and clears it when that changes. The radiologist's own choice is kept.
export function weighRelease(form) {
  const { release, is_release_preselected: preselected, critical_finding, follow_up } = form.elements;
  if (release.value && preselected.value !== "True") return;
  const chosen = ticked(form);
  const isPlain =
    chosen.length > 0 &&
    !rules().isAlwaysAsked &&
    !chosen.every((one) => rules().tooCalm.includes(one)) &&
    !form.querySelector(".clashes") &&
    !chosen.some((one) => rules().toldInPerson.includes(one)) &&
    !(critical_finding.value + follow_up.value).trim() &&
    TEXTS.every((name) => isAsDrafted(form, name));
  release[0].checked = isPlain;
  preselected.value = isPlain ? "True" : "";
}

// Words that the radiologist typed are never replaced, and a signed normal text never gives way to the model's.
function useNormalText(form, isNormal) {
  for (const name of TEXTS.filter((name) => isAsDrafted(form, name))) {
    const field = form.elements[name];
    const [normal, drafted] = [rules().normal[name], form.elements[`drafted_${name}`].value];
    if (isNormal === isSame(field.value, normal)) continue;
    if (!isNormal && isSame(rules().signed[name], normal)) continue;
    field.value = isNormal ? normal : drafted;
    announceInput(field);
  }
}

export function showFollowUp(form) {
  if (ticked(form).some((one) => FOLLOWED_UP.test(one))) document.getElementById("follow-up").open = true;
}

function choose(box) {
  const { form } = box;
  const isNormal = box.value === "normal" && box.checked;
  for (const other of box.checked ? form.elements.diagnoses : []) {
    if (other !== box && (isNormal || other.value === "normal")) other.checked = false;
  }
  useNormalText(form, isNormal);
  showFollowUp(form);
  announceInput(box);
}

function chooseNormal() {
  const box = document.querySelector("form.sign [name=diagnoses][value=normal]");
  if (!box) return;
  box.checked = true;
  choose(box);
}

document.addEventListener("change", ({ target }) => target.matches("form.sign [name=diagnoses]") && choose(target));
document.addEventListener("input", ({ target }) => target.form?.matches(".sign") && weighRelease(target.form));
document.addEventListener("keydown", ({ key }) => key === "F2" && chooseNormal());
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-normal-text]")) chooseNormal();
  if (target.matches("form.sign [name=release]")) target.form.elements.is_release_preselected.value = "";
});
