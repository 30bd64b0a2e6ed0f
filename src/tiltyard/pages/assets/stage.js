const DRAWINGS = { blocks, curves, tree };

// Returns the whole state at a moment, given that of the moment before.
function stateAfter(before, moment) {
  const state = { step: moment.step };
  for (const part of ["scores", "actions", "pictures", "texts", "charts"]) {
    state[part] = moment[part] ? { ...before?.[part], ...moment[part] } : (before?.[part] ?? {});
  }
  state.drawings = { ...before?.drawings };
  for (const [name, [keep, items]] of Object.entries(moment.drawings ?? {})) {
    state.drawings[name] = (state.drawings[name] ?? []).slice(0, keep).concat(items);
  }
  return state;
}

// Shows one episode. `reel` says who plays. Give it playbacks with `add`, and a step with `show`.
class Stage {
  states = [];
  isOver = false;
  node = make("div", { class: "stage" });
  #views = null;
  #series = new Map();

  constructor(reel) {
    this.reel = reel;
  }

  add(playback) {
    this.playback = playback;
    this.isOver = playback.is_over;
    for (const moment of playback.moments) {
      const state = stateAfter(this.states.at(-1), moment);
      if (moment.step === this.states.at(-1)?.step) this.states.pop();
      this.states.push(state);
      for (const [title, lines] of Object.entries(moment.charts ?? {})) {
        const series = this.#series.get(title) ?? this.#series.set(title, { names: [], points: [] }).get(title);
        series.names = [...new Set([...series.names, ...Object.keys(lines)])];
        series.points.push([this.#time(moment.step), ...series.names.map((name) => lines[name] ?? null)]);
      }
    }
  }

  // Returns the index of the last moment that is not after a step.
  indexAt(step) {
    let [low, high] = [0, this.states.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.states[middle].step <= step) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  show(state) {
    this.#views ??= this.#build(state);
    for (const view of this.#views) view(state);
  }

  #time(step) {
    return step * (this.playback.step_seconds ?? 1);
  }

  #nameOf(seat) {
    return (seat === this.reel.seat ? this.reel.name : (this.reel.seated?.[seat] ?? this.reel.opponent)) ?? seat;
  }

  #build(first) {
    const [visuals, details, views] = [make("div", { class: "visuals" }), make("div", { class: "columns" }), []];
    const seats = make("div", { class: "seats" });
    views.push((state) => seats.replaceChildren(...this.#seats(state)));
    for (const caption of Object.keys(first.pictures)) {
      const image = make("img", { alt: caption, decoding: "sync" });
      image.onload = () => image.classList.toggle("small", image.naturalHeight < 256);
      visuals.append(make("figure", {}, make("figcaption", {}, caption), make("div", { class: "picture" }, image)));
      let shown = null;
      views.push(({ pictures }) => pictures[caption] !== shown && (image.src = `data:image/webp;base64,${(shown = pictures[caption])}`));
    }
    for (const [caption, style] of Object.entries(this.playback.styles)) {
      if (!(caption in first.drawings)) continue;
      const [figure, show] = DRAWINGS[style.kind](caption, style);
      visuals.append(figure);
      views.push((state) => {
        const last = this.states.at(-1) ?? state;
        show(state.drawings[caption], (last.step > state.step ? last : state).drawings[caption]);
      });
    }
    for (const heading of Object.keys(first.texts)) {
      const text = make("p", { class: "text", tabindex: 0 });
      if (first.texts[heading] !== document.querySelector("#task p")?.textContent) details.append(make("div", {}, make("h3", {}, heading), text));
      views.push(({ texts }) => text.textContent !== texts[heading] && (text.textContent = texts[heading]));
    }
    for (const title of Object.keys(first.charts)) {
      const end = () => this.#time(this.reel.steps ?? this.states.at(-1).step);
      const [figure, show] = chart(title, { x: this.playback.step_seconds ? "Time (s)" : "Step", y: title, end });
      details.append(figure);
      views.push((state) => {
        const { names, points } = this.#series.get(title) ?? { names: [], points: [] };
        const drawn = points.length ? [...points, [this.#time(this.states.at(-1).step), ...points.at(-1).slice(1)]] : [];
        const labels = names.map((name) => (name in state.scores && name !== "agent" ? `${this.#nameOf(name)} (${name})` : name));
        show(labels, drawn, drawn, [0, ...names.map((name) => state.charts[title][name])], this.#time(state.step));
      });
    }
    this.node.replaceChildren(make("div", { class: "scene" }, visuals, seats), details);
    return views;
  }

  #seats({ scores, actions }) {
    const names = [...new Set([...Object.keys(scores), ...Object.keys(this.playback.sides), this.reel.seat])];
    return names.map((seat, at) => {
      const side = [this.playback.sides[seat], names.length > 1 && seat].filter(Boolean).join(" · ");
      return make(
        "div",
        { class: "seat", style: `border-color: ${colour(at)}` },
        make("div", {}, make("b", {}, this.#nameOf(seat)), " ", make("span", { class: "note" }, side)),
        seat in scores ? make("div", {}, "Score so far: ", make("b", { class: "so-far" }, number(scores[seat]))) : "",
        make("div", { class: "action" }, `Action: ${actions[seat] ?? "none yet"}`),
      );
    });
  }
}
