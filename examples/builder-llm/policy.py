"""A builder that prompts a language model once per task, and makes the edits in its reply.

BUILDER_MODEL names the model. If OPENAI_BASE_URL is set, the policy calls that server, with
OPENAI_API_KEY if there is one. Otherwise Transformers loads the model from the Hugging Face cache.
See docs/builder-language.md for the commands.
"""

import json
import os
import urllib.request

from tiltyard import InputError
from tiltyard.worlds import builder

FINISH = [0, 0, 0, 7]
MAX_TOKENS = int(os.environ.get("BUILDER_MAX_TOKENS", "256"))
UTTERANCES = 12

RULES = """You build with coloured blocks what the Architect asks for.
Answer with one line for each block, and nothing else:
add COLOUR X Y Z
remove X Y Z
The colours are blue, green, red, orange, purple and yellow."""

# Small models follow the answer format only if the prompt has examples.
EXAMPLES = [
    ([], "Build a red tower, two high, in the centre.", "add red 0 -1 0\nadd red 0 0 0"),
    ([[2, -1, 3, "blue"]], "Put a green block east of the blue one.", "add green 3 -1 3"),
    ([[-1, -1, 4, "yellow"], [1, -1, 0, "red"]], "Remove the yellow block.", "remove -1 -1 4"),
]


def messages(observation):
    def request(grid_text, dialog):
        return {"role": "user", "content": f"{grid_text}\n{dialog}"}

    chat = [{"role": "system", "content": RULES}]
    for blocks, said, answer in EXAMPLES:
        chat.append(request(builder.grid_to_text(builder.to_grid(blocks)), f"<Architect> {said}"))
        chat.append({"role": "assistant", "content": answer})
    dialog = "\n".join(observation["dialog"].splitlines()[-UTTERANCES:])
    return [*chat, request(observation["grid_text"], dialog)]


def remote_model(name, address):
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("OPENAI_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"

    def reply(chat):
        body = {"model": name, "messages": chat, "temperature": 0, "max_tokens": MAX_TOKENS}
        url = f"{address.rstrip('/')}/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request, timeout=100) as response:
            return json.load(response)["choices"][0]["message"]["content"] or ""

    return reply


def local_model(name):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    # The sandbox has no network, so the model must be in the cache already.
    tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=True)
    model = AutoModelForCausalLM.from_pretrained(name, local_files_only=True, dtype="float32")

    def reply(chat):
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )
        (tokens,) = model.generate(**prompt, max_new_tokens=MAX_TOKENS, do_sample=False)
        return tokenizer.decode(tokens[prompt["input_ids"].shape[1] :], skip_special_tokens=True)

    return reply


class Policy:
    def __init__(self, observation_space, action_space):
        if "grid_text" not in observation_space.spaces or action_space.shape != (4,):
            raise ValueError("this policy needs block actions. Use the track builder-blocks")
        if not (name := os.environ.get("BUILDER_MODEL")):
            raise ValueError("set BUILDER_MODEL to a model, and pass --allow-env BUILDER_MODEL")
        address = os.environ.get("OPENAI_BASE_URL")
        self.reply = remote_model(name, address) if address else local_model(name)

    def reset(self, seed, seat):
        self.edits = None

    def act(self, observation):
        if self.edits is None:
            reply = self.reply(messages(observation))
            print(reply)  # The judge keeps it beside the episode's log.
            try:
                self.edits = builder.parse_edits(reply)
            except InputError as error:
                print(error)
                self.edits = []
        return list(self.edits.pop(0)) if self.edits else FINISH
