// Says what is wrong with a form as the server would, so that nothing impossible waits to be sent.
const NOT_A_VALUE = ["taken_at", "patient", "values_checked"];

/** Shows each of `problems` beside the field that it names. Returns true if the form has no mistake. */
export function showMistakes(form, typed, problems) {
  const isEmpty = Object.entries(typed).every(([name, value]) => NOT_A_VALUE.includes(name) || !value.trim());
  const all = isEmpty ? { [form.querySelector(".field input").name]: form.dataset.empty } : problems;
  for (const field of form.querySelectorAll(".invalid:not(.question)")) {
    field.classList.remove("invalid");
    field.querySelector(".error")?.remove();
  }
  for (const [name, problem] of Object.entries(all)) {
    const field = document.getElementById(`id_${name}_field`);
    const error = Object.assign(document.createElement("p"), { className: "error", textContent: problem });
    error.setAttribute("role", "alert");
    field.classList.add("invalid");
    field.querySelector("label").after(error);
  }
  form.querySelector(".invalid:not(.question) input")?.focus();
  return !Object.keys(all).length;
}
