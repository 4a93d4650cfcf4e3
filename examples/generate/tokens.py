"""Turns a question into the token ids of a chat prompt, or the ids on standard input into text."""

import argparse
import sys

from transformers import AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    options = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    if options.question is None:
        print(tokenizer.decode([int(word) for word in sys.stdin.read().split()]))
        return
    chat = [{"role": "user", "content": options.question}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    print(*tokenizer.encode(str(prompt), add_special_tokens=False))


if __name__ == "__main__":
    main()
