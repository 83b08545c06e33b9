import "./push.js";
import { SOUND_SETTING, chime } from "./sound.js";

document.getElementById("alert-settings").hidden = false;

const sound = document.getElementById("sound");
sound.checked = Boolean(localStorage.getItem(SOUND_SETTING));
sound.addEventListener("change", () => {
  localStorage.setItem(SOUND_SETTING, sound.checked ? "on" : "");
  chime();
});
