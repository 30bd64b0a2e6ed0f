const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16];
const STEP_SECONDS = 0.25;
const KEY_HELP = "Keys: Space plays or pauses, ← and → step, with Shift by ten. Home and End jump. − and + change the speed.";

async function fetchJson(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The command that serves this page has stopped. Start it again, and reload.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Plays one episode, or several in sync. A reel is one episode: its `playback`, or the `url` that draws it.
class Player {
  #step = 0;
  #clock = null;
  #previews = new Map();

  constructor(root, reels, start) {
    this.root = root;
    this.stages = reels.map((reel) => new Stage(reel));
    this.end = Math.max(...reels.map((reel) => reel.steps));
    const button = (id, text, label, onclick) => make("button", { id, title: label, "aria-label": label, onclick }, text);
    this.toggler = make("button", { id: "play", class: "primary", onclick: () => this.toggle() }, "Play");
    this.scrubber = make("input", { id: "scrubber", type: "range", min: 0, max: this.end, "aria-label": "Step" });
    this.scrubber.oninput = () => this.seek(this.scrubber.valueAsNumber);
    this.speed = make("select", { id: "speed", "aria-label": "Speed" }, ...SPEEDS.map((value) => make("option", { value }, `${value}×`)));
    this.speed.value = 1;
    this.position = make("a", { id: "moment", class: "note", title: "A link to this step" });
    this.notice = make("p", { class: "note", role: "status" }, "Replaying…");
    const [back, forward] = [button("back", "‹", "Step back", () => this.move(-1)), button("forward", "›", "Step forward", () => this.move(1))];
    root.replaceChildren(
      make("div", { class: "controls transport" }, this.toggler, back, forward, this.speed, this.scrubber, this.position),
      make("div", { class: reels.length > 1 ? "stages columns" : "stages" }, ...this.stages.map((stage) => stage.node)),
      this.notice,
    );
    const linked = parseInt(address.get("step"));
    this.#step = clamp(Number.isNaN(linked) ? start : linked, 0, this.end);
    for (const stage of this.stages) this.#load(stage).catch((error) => this.#complain(error.message));
  }

  toggle() {
    if (this.#clock !== null) return this.seek(this.#step);
    if (this.#step >= this.end) this.#step = 0;
    this.toggler.textContent = "Pause";
    let before = performance.now();
    const tick = (now) => {
      const seconds = this.stages[0].playback?.step_seconds ?? STEP_SECONDS;
      const drawn = Math.min(...this.stages.map((stage) => (stage.isOver ? this.end : (stage.states.at(-1)?.step ?? 0))));
      const due = this.#step + (clamp(now - before, 0, 250) / 1000 / seconds) * this.speed.value;
      const whole = Math.floor(this.#step);
      [before, this.#step] = [now, Math.min(due, Math.max(drawn, this.#step))];
      if (this.#step >= this.end || !this.root.isConnected) return this.seek(this.end);
      if (Math.floor(this.#step) !== whole) this.#show();
      this.#clock = requestAnimationFrame(tick);
    };
    this.#clock = requestAnimationFrame(tick);
  }

  seek(step) {
    cancelAnimationFrame(this.#clock);
    [this.#clock, this.#step] = [null, clamp(Math.floor(step), 0, this.end)];
    this.toggler.textContent = "Play";
    if (this.root.isConnected) address.set({ step: this.#step });
    this.#show();
  }

  // Moves by `count` moments of the longest episode.
  move(count) {
    const stage = this.stages.reduce((a, b) => ((b.states.at(-1)?.step ?? 0) > (a.states.at(-1)?.step ?? 0) ? b : a));
    const state = stage.states[clamp(stage.indexAt(this.#step) + count, 0, stage.states.length - 1)];
    const isDrawn = state && (stage.isOver || this.#step < stage.states.at(-1).step);
    this.seek(isDrawn ? state.step : this.#step + count);
  }

  press(event) {
    const inField = event.target.matches("select, input:not(#scrubber)");
    if (inField || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const [count, faster] = [event.shiftKey ? 10 : 1, (by) => (this.speed.selectedIndex = clamp(this.speed.selectedIndex + by, 0, SPEEDS.length - 1))];
    const actions = {
      " ": !event.target.matches("button, summary") && (() => this.toggle()),
      ArrowLeft: () => this.move(-count),
      ArrowRight: () => this.move(count),
      Home: () => this.seek(0),
      End: () => this.seek(this.end),
      "-": () => faster(-1),
      "+": () => faster(1),
      "=": () => faster(1),
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }

  async #load(stage) {
    const { url, playback } = stage.reel;
    if (playback) return this.#receive(stage, playback);
    while (!stage.isOver && this.root.isConnected) {
      const [drawn, step] = [stage.states.at(-1)?.step ?? -1, Math.floor(this.#step)];
      if (step > drawn + 1 && this.#previews.get(stage)?.wanted !== step) {
        // The moment that is asked for comes first, and those before it later.
        const alone = await fetchJson(`${url}?first=${step}&seconds=0`);
        stage.playback ??= alone;
        if (alone.fault) this.#complain(`The log does not replay: ${alone.fault}`);
        this.#previews.set(stage, { wanted: step, ...stateAfter(null, alone.moments[0]) });
        this.#show();
      } else {
        this.#receive(stage, await fetchJson(`${url}?first=${drawn + 1}&seconds=${drawn < 0 ? 0 : 0.4}`));
      }
    }
  }

  #receive(stage, playback) {
    stage.add(playback);
    if (playback.fault) this.#complain(`The log does not replay beyond step ${number(stage.states.at(-1)?.step ?? 0)}: ${playback.fault}`);
    this.#show();
  }

  #complain(message) {
    Object.assign(this.notice, { className: "bad", textContent: message });
  }

  #show() {
    const step = Math.floor(this.#step);
    let isWaiting = false;
    for (const stage of this.stages) {
      const [state, preview] = [stage.states[stage.indexAt(step)], this.#previews.get(stage)];
      const isDrawn = state && (stage.isOver || step <= stage.states.at(-1).step);
      const shown = !isDrawn && preview?.wanted === step ? preview : state;
      if (shown) stage.show(shown);
      isWaiting ||= !isDrawn && shown !== preview;
    }
    const seconds = this.stages[0].playback?.step_seconds;
    this.scrubber.value = step;
    this.position.textContent = `Step ${number(step)} of ${number(this.end)}` + (seconds ? ` · ${(step * seconds).toFixed(1)} s` : "");
    this.position.href = address.with({ step });
    this.root.dataset.drawn = this.stages.every((stage) => stage.isOver) ? "all" : "some";
    if (this.notice.className === "note") this.notice.textContent = isWaiting ? "Replaying…" : KEY_HELP;
  }
}
