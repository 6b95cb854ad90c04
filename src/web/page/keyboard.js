// A person's hold on a terminal's keyboard. It lasts only while the terminal has the focus and the connection.
import { box, make } from "./dom.js";
import { meaningOf } from "./keys.js";
import { button } from "./parts.js";

const WATCHING = "You are watching, with secrets masked.";
const TYPING =
  "Your keys go to the program, and agents' input is refused. Ctrl+] releases. Ctrl+Shift+C and V copy and paste.";
const HIDDEN =
  "Your keys go to the program, which asks for a secret. Type all of it, from its first character. Ctrl+] releases.";
const DROPPED = "The half-typed password was dropped: start it again from its first character.";
const KEPT = "The program has kept the start of the password: go on from there, or erase it.";
const GONE = "The prompt for the password is gone. Do not type the rest of it.";
/** A secret that is half typed has one of these states. */
const LEFT = /** @type {const} */ (["withheld", "passed"]);

/** The tab keeps the state of a session's secret under this key, and never its text. @param {string} session */
const keyOf = (session) => `half-typed:${session}`;

/**
 * @param {string} session
 * @param {HTMLElement} screen
 * @param {(order: unknown) => void} send
 * @param {AbortSignal} signal
 * @param {() => void} attend This is called when the person takes the keyboard or types, to show them where the keys go.
 */
export function keyboard(session, screen, send, signal, attend) {
  const field = make("textarea", {
    hidden: true,
    ariaLabel: "Terminal input",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: false,
  });
  const desk = box("desk", screen, field);
  const hint = make("span", { className: "faint hint", role: "status", tabIndex: -1 }, "Connecting…");
  const take = button("Take keyboard", () => (hold ? release(WATCHING) : begin()), "primary");
  /** The number of the hold that is asked for or had, and 0 for none. */
  let [hold, holds] = [0, 0];
  /** @type {boolean | undefined} */
  let isOffered;
  /** @type {import("./live.js").Secret} The last hold has left a secret in this state, or the present one has it so. */
  let secret = LEFT.find((state) => state === sessionStorage.getItem(keyOf(session))) ?? null;
  /** The hint gives this reason for the last release. */
  let released = { why: "", isWarning: false };
  take.hidden = true;
  screen.tabIndex = -1;

  function begin() {
    send({ take: (hold = ++holds) });
    attend();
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
  function release(why, isWarning = false) {
    if (hold) send("release");
    hold = 0;
    // Not the button, which the rest of a password could press.
    if (desk.contains(document.activeElement)) hint.focus({ preventScroll: true });
    Object.assign(field, { hidden: true, value: "" });
    desk.classList.remove("held");
    take.textContent = "Take keyboard";
    released = { why, isWarning };
    sayReleased();
  }

  const halfTyped = () => (secret === "withheld" ? DROPPED : secret === "passed" ? KEPT : undefined);

  /**
   * Notes the state, so that its warning outlasts another view and a reload.
   * @param {import("./live.js").Secret} now
   */
  function setSecret(now) {
    secret = now;
    if (now && halfTyped()) sessionStorage.setItem(keyOf(session), now);
    else sessionStorage.removeItem(keyOf(session));
  }

  function sayReleased() {
    const warning = halfTyped();
    const why = warning && released.why === WATCHING ? "The keyboard was released." : released.why;
    say(warning ? `${why} ${warning}` : why, released.isWarning || Boolean(warning));
  }

  /**
   * A warning of a half-typed secret stands until that secret has been entered.
   * @param {import("./live.js").Secret} now
   */
  function sayHeld(now) {
    const warning = halfTyped();
    desk.classList.add("held");
    if (warning) say(now ? warning : GONE, true);
    else say(now ? HIDDEN : TYPING);
    // The start that a program has kept is still there in the new hold.
    setSecret(now && secret === "passed" ? secret : now);
  }

  /** @param {import("./keys.js").Typing} typing */
  function press(typing) {
    if (!hold) return;
    attend();
    send({ press: typing });
  }

  function sendField() {
    if (field.value) press({ text: field.value });
    field.value = "";
  }

  desk.onkeydown = (event) => {
    const meaning = hold ? meaningOf(event) : "copy";
    if (meaning === "copy") return;
    attend();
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
  hint.onkeydown = (event) =>
    void (event.key.length === 1 && !event.ctrlKey && !event.metaKey && event.preventDefault());
  // The button is pressed with the focus where it is, or leaving would release before the click.
  take.onmousedown = (event) => void (hold && event.preventDefault());

  const leave = () => void (hold && release("The terminal lost the focus, so the keyboard was released.", true));
  desk.addEventListener(
    "focusout",
    ({ relatedTarget }) => (relatedTarget instanceof Node && desk.contains(relatedTarget)) || leave(),
  );
  addEventListener("blur", leave, { signal });
  document.addEventListener("visibilitychange", () => document.hidden && leave(), { signal });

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
      if (!isRunning) setSecret(null);
      release(isRunning ? WATCHING : "The session has ended.");
    },

    /** @param {import("./live.js").News} news */
    hear(news) {
      if ("held" in news) {
        if (news.held === hold) sayHeld(news.secret);
      } else if ("secret" in news) {
        // This may come just after the release.
        setSecret(news.secret);
        if (!hold) sayReleased();
        else if (secret === null || secret === "asked") say(TYPING);
      } else if ("error" in news) {
        if (hold) say(news.error, true);
      } else if (news.released === hold) {
        if (secret === "passed") setSecret(null);
        release(news.why ?? "The keyboard was released.", true);
      }
    },

    disconnect() {
      take.hidden = true;
      release("The connection is gone, so keys go nowhere.", true);
    },
  };
}
