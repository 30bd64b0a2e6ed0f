// A person plays. Each request gives the keys that are down, and its answer is the next moment.
class Game {
  #down = [];
  #tapped = [];
  #wake = () => {};

  constructor(root) {
    this.root = root;
    this.keys = [];
    root.replaceChildren(make("p", { role: "status" }, "Starting…"));
    addEventListener("keydown", (event) => this.#key(event, () => event.repeat || this.#press(event.code)));
    addEventListener("keyup", (event) => this.#key(event, () => this.#release(event.code)));
    addEventListener("blur", () => (this.#down = []));
    this.#run().catch((error) => root.append(make("p", { class: "bad", role: "alert" }, error.message)));
  }

  #key(event, act) {
    const isOurs = this.keys.some(([code]) => code === event.code) && !event.ctrlKey && !event.metaKey;
    if (!isOurs || event.target.matches(".transport button")) return;
    event.preventDefault();
    act();
  }

  #press(code) {
    this.#down = [...this.#down.filter((each) => each !== code), code];
    this.#tapped.push(code);
    if (this.isPaused) this.#pause(false);
    this.#wake();
  }

  #release(code) {
    this.#down = this.#down.filter((each) => each !== code);
  }

  #pause(isPaused) {
    this.isPaused = isPaused;
    this.pauser.textContent = isPaused ? "Resume" : "Pause";
    this.notice.textContent = isPaused ? "Press any of the keys to resume." : "";
    this.#wake();
  }

  async #run() {
    const send = (move) => fetchJson("turn", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(move) });
    let [turn, due] = [await send({}), 0];
    while (!turn.summary) {
      if (turn.episode !== this.episode) this.#begin(turn);
      this.stage.add(turn.playback);
      this.stage.show(this.stage.states.at(-1));
      this.stage.states.splice(0, this.stage.states.length - 1);
      this.position.textContent = `Episode ${turn.episode} of ${turn.episodes} · step ${number(turn.step)}`;
      if (turn.notice) this.notice.textContent = turn.notice;
      // A step that came late is not made up for.
      due = Math.max(due + 1000 * (turn.playback.step_seconds ?? 0), performance.now());
      await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
      const keys = await this.#nextKeys(turn);
      if (!this.isPaused) this.notice.textContent = "";
      turn = await send({ episode: turn.episode, step: turn.step, keys, gives_up: this.givesUp });
    }
    this.keys = [];
    this.root.replaceChildren(make("div", { id: "summary", role: "status" }, ...turn.summary.map((line) => make("p", {}, line))));
  }

  // A key that was tapped between two steps still counts.
  async #nextKeys({ is_real_time: isRealTime, repeats }) {
    for (;;) {
      const held = this.#down.filter((code) => repeats.includes(code));
      const tapped = this.isPaused ? [] : this.#tapped.splice(0, isRealTime ? Infinity : 1);
      const keys = [...held.filter((code) => !tapped.includes(code)), ...tapped];
      if (this.givesUp || (!this.isPaused && (isRealTime || keys.length))) return keys;
      await new Promise((resolve) => (this.#wake = resolve));
    }
  }

  #begin(turn) {
    Object.assign(this, { episode: turn.episode, keys: turn.keys, givesUp: false, stage: new Stage(turn.reel) });
    [this.#down, this.#tapped] = [[], []];
    this.position = make("span", { id: "position", class: "note" });
    this.notice = make("span", { class: "warn", role: "status" });
    this.pauser = make("button", { onclick: (event) => (event.target.blur(), this.#pause(!this.isPaused)) });
    const giveUp = make("button", { onclick: () => ((this.givesUp = true), this.#wake()) }, "Give up");
    const buttons = turn.keys.map(([code, label, meaning]) => {
      const release = () => this.#release(code);
      const onpointerdown = (event) => (event.preventDefault(), this.#press(code));
      return make("button", { tabindex: -1, onpointerdown, onpointerup: release, onpointerleave: release }, make("kbd", {}, label), ` ${meaning}`);
    });
    this.root.classList.toggle("aims", turn.keys.some(([, , meaning]) => meaning === "break"));
    this.root.replaceChildren(
      make("div", { class: "controls transport" }, turn.is_real_time ? this.pauser : "", giveUp, this.position, this.notice),
      make("div", { class: "table-top" }, this.stage.node, make("div", { id: "keys", class: "controls" }, ...buttons)),
    );
    this.#pause(turn.is_real_time);
    this.notice.textContent = [turn.notice, turn.is_real_time ? "Press any of the keys to begin." : ""].join(" ");
    turn.notice = null;
  }
}
