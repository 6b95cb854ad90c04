// A person's hold on a terminal's keyboard. It lasts only while the terminal has the focus and the connection.
import { box, make } from "./dom.js";
import { meaningOf } from "./keys.js";
import { button } from "./parts.js";

const WATCHING = "You are watching, with secrets masked.";
const TYPING = "Your keys go to the program, and agents' input is refused. Ctrl+] releases. Ctrl+Shift+C and V copy and paste.";

/**
 * @param {HTMLElement} screen
 * @param {(order: unknown) => void} send
 * @param {AbortSignal} signal
 */
export function keyboard(screen, send, signal) {
  const field = make("textarea", { hidden: true, ariaLabel: "Terminal input", autocapitalize: "off", autocomplete: "off", spellcheck: false });
  const desk = box("desk", screen, field);
  const hint = make("span", { className: "faint hint", role: "status", tabIndex: -1 }, "Connecting…");
  const take = button("Take keyboard", () => (hold ? release(WATCHING) : begin()), "primary");
  /** The number of the hold that is asked for or had, and 0 for none. */
  let [hold, holds] = [0, 0];
  /** @type {boolean | undefined} */
  let isOffered;
  take.hidden = true;
  screen.tabIndex = -1;

  function begin() {
    send({ take: (hold = ++holds) });
    field.hidden = false;
    field.focus({ preventScroll: true });
    take.textContent = "Release keyboard";
    say("Taking the keyboard…");
  }

  /** @type {(text: string, isWarning?: boolean) => void} */
  function say(text, isWarning = false) {
    hint.textContent = text;
    hint.classList.toggle("warning", isWarning);
  }

  /** @type {(why: string, isWarning?: boolean) => void} */
  function release(why, isWarning) {
    if (hold) send("release");
    hold = 0;
    // Not the button, which the rest of a password could press.
    if (desk.contains(document.activeElement)) hint.focus({ preventScroll: true });
    Object.assign(field, { hidden: true, value: "" });
    desk.classList.remove("held");
    take.textContent = "Take keyboard";
    say(why, isWarning);
  }

  /** @param {import("./keys.js").Typing} typing */
  const press = (typing) => void (hold && send({ press: typing }));

  function sendField() {
    if (field.value) press({ text: field.value });
    field.value = "";
  }

  desk.onkeydown = (event) => {
    const meaning = hold ? meaningOf(event) : "copy";
    if (meaning === "copy") return;
    field.focus({ preventScroll: true });
    if (meaning === "paste" || meaning === "compose") return;
    event.preventDefault();
    if (meaning === "release") release(WATCHING);
    else press(meaning);
  };
  desk.onpaste = (event) => {
    event.preventDefault();
    press({ paste: event.clipboardData?.getData("text/plain") ?? "" });
  };
  field.oninput = (event) => (event instanceof InputEvent && event.isComposing) || sendField();
  field.addEventListener("compositionend", sendField);
  // Keys that still come after a release start nothing, not even the browser's own search.
  hint.onkeydown = (event) => void (event.key.length === 1 && !event.ctrlKey && !event.metaKey && event.preventDefault());
  // The button is pressed with the focus where it is, or leaving would release before the click.
  take.onmousedown = (event) => void (hold && event.preventDefault());

  const leave = () => void (hold && release("The terminal lost the focus, so the keyboard was released.", true));
  desk.addEventListener("focusout", ({ relatedTarget }) => (relatedTarget instanceof Node && desk.contains(relatedTarget)) || leave());
  addEventListener("blur", leave, { signal });

  return {
    desk,
    hint,
    take,
    press,
    isHeld: () => hold > 0,

    /** @param {boolean} isRunning */
    offer(isRunning) {
      if (isOffered === isRunning) return;
      isOffered = isRunning;
      take.hidden = !isRunning;
      release(isRunning ? WATCHING : "The session has ended.");
    },

    /** @param {import("./live.js").News} news */
    hear(news) {
      if (!hold) return;
      if ("error" in news) say(news.error, true);
      else if ("released" in news) news.released === hold && release(news.why ?? "The keyboard was released.", true);
      else if (news.held === hold) {
        desk.classList.add("held");
        say(TYPING);
      }
    },

    disconnect() {
      take.hidden = true;
      release("The connection is gone, so keys go nowhere.", true);
    },
  };
}
