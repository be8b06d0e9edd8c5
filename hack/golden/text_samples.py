"""The texts, conversations and chat templates of the tokenizer's golden files."""

TRAINING_TEXT = """\
The keeper of the light wrote in the log that the weather was turning. It's the third night that the boats
have not come in, and they'll wait in the bay until the wind drops. You have the watch, and I'll take the next.
In 2024 there were 1024 ships, in 2025 there were 2048, and the 10 that sank in 2020 were the last.
def count(ships):
    for ship in ships:
        if ship.name == "the other":
            return 100 + 200


Le café près de l'école était fermé. Маяк стоит на скале, маяк горит. 灯台の灯台の光。 aaaa aaaaaaaa !!! ... ...
"""

TEXTS = [
    "",
    "You have the watch.",
    " You have the watch.",
    "  two  spaces   and more    ",
    "It's THEY'LL we'Re o'clock 'ſ",
    "In 2024, 1024 ships paid 3.50 or ½ ٣٤ Ⅷ  10",
    "def count(ships):\n    for ship in ships:\n\t\treturn 1\r\n\r\n\n  \n x",
    "\n\nthe\u00a0\u00a0other\u3000\u2028 \u0085night\x0b\x1f\x00 \u200b",
    "café cafe\u0301 ﬁn Ａ Маяк 灯台の光 مرحبا नमस्ते",
    "👩‍🔬 the 🏳️‍🌈!!! ...\n",
    "aaaaaaaaaaaaa aaa thethethe",
    "▁the ▁ Ġthe <0x41>",
    "<s>the</s> the <s> <unk><|endoftext|>the <bos><eos> <mask>",
    "<|im_start|>user\nthe <|im_end|> \n<|eot_id|><|end|> \n the<|user|><end_of_turn>\n<think></think><|im_",
    "the  <left> the <right>  the <both> <both> word sword word_ (word) ＜wide＞ <wide> <new> <new>er <late>",
]


def conversation(*turns: tuple[str, str]) -> list[dict[str, str]]:
    return [{"role": role, "content": content} for role, content in turns]


CONVERSATIONS = [
    conversation(("user", "Who has the watch?")),
    conversation(("system", " Be brief.\n"), ("user", '\u00a0"café" <b> {{ 1 }} \\n\x1f\n')),
    conversation(("user", "Wind?"), ("assistant", "<think>\nnorth\n</think>\n\nIt drops."), ("user", "When?")),
    conversation(("user", "One"), ("user", "Two")),
]

# Each template uses the Jinja that its family's does, and above all what the Go library has to be corrected for.
CHATML = (
    "{% if messages[0].role != 'system' %}<|im_start|>system\nKeep the log.<|im_end|>\n{% endif %}"
    "{% for turn in messages %}{{ '<|im_start|>' + turn['role'] + '\n' + turn['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

DATED = """\
{{- bos_token }}
{#- The date shows only where strftime_now exists. #}
{%- if strftime_now is defined %}{{ strftime_now("%d %b %Y, %A %-m") }}{% endif %}
{%- if tools is not none or unset is none or unset is false or messages[0].get('name') is not none %}wrong{% endif %}
{%- set note = none %}
  {% if note is defined and
        note is none %}
{{ messages | tojson }} {{ {"b": [1.5, none, true], "a": {}} | tojson(indent=2) }}
  {% endif %}
{%- for turn in messages %}
    {{- turn.role ~ ": " "\\\\" + turn.content | trim + "<|eot_id|>" }}
{%- endfor %}
"""

THINKING = """\
{%- set state = namespace(asked=-1) %}
{%- for turn in messages[::-1] if turn.role == "user" %}
    {%- set state.asked = messages | length - loop.index %}
    {%- break %}
{%- endfor %}
{%- for turn in messages %}
    {%- set said = turn.content %}
    {%- if "</think>" in said and loop.index0 < state.asked %}
        {%- set said = said.split("</think>")[-1].lstrip("\\n").replace("drops", "falls") %}
    {%- endif %}
    {%- generation %}<|im_start|>{{ turn.role }} {{ said.split() | join(" ") }}<|im_end|>{% endgeneration %}
{%- endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant{% endif %}
"""

INSTRUCT = (
    "{% for turn in messages | rejectattr('role', 'equalto', 'system') | list %}"
    "{% if (turn.role == 'user') != (loop.index0 % 2 == 0) %}{{ raise_exception('turns must alternate') }}{% endif %}"
    "{% if turn.role == 'user' %}{{ bos_token + '[INST] ' + turn.content.strip() }} {% if true %}[/INST]{% endif %}"
    "{% else %} {{ turn.content }} {{ eos_token }}{% endif %}{% endfor %}"
)

TAGGED = (
    "{% for turn in messages %}{{ '<|user|>\n' + turn.content + '<|end|>\n' }}{% endfor %}"
    "{{ '<|user|>\n' if add_generation_prompt else eos_token }}"
)

TURNS = """\
{{ bos_token }}
{%- if messages[0].role == "system" %}{{ raise_exception("no system prompt") }}{% endif %}
{%- for turn in messages -%}
    {{ "<start_of_turn>" + ("model" if turn.role == "assistant" else turn.role) + ("" if loop.first else "!") }}
    {{ (turn.content | trim) if turn.content is string }}<end_of_turn>
{% endfor -%}
"""
