"""Where the judge runs: a local transformers model, or an OpenAI-compatible endpoint."""

import math
import os
from typing import Any, Protocol

import torch

from semhash_llm.errors import UsageError
from semhash_llm.judge.prompt import JudgeFailure, answer_probabilities, answer_started_by
from semhash_llm.settings import JudgeSettings

TOP_LOGPROBS = 20


class Backend(Protocol):
    def fits(self, prompt: str) -> bool: ...

    def answer(self, prompt: str) -> list[float]:
        """The probability that the first token starts each of ANSWERS."""
        ...


class LocalModel:
    def __init__(self, settings: JudgeSettings) -> None:
        try:
            import transformers

            config = transformers.AutoConfig.from_pretrained(settings.model)
            loader: Any = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
            self.model = loader.from_pretrained(settings.model, dtype=torch.float32).eval()
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(settings.model)
        except (ImportError, OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise UsageError(
                f"Cannot load the judge {settings.model}: {cause} Check its name, and install the `judge` extra."
            ) from error
        self.context = min(
            settings.context, self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", math.inf)
        )
        self.starts = {token: row for token, row in self.tokenizer.get_vocab().items() if answer_started_by(token) is not None}

    def fits(self, prompt: str) -> bool:
        return len(self._ids(prompt)) <= self.context

    @torch.inference_mode()
    def answer(self, prompt: str) -> list[float]:
        inputs, config = {"input_ids": torch.tensor([self._ids(prompt)])}, self.model.config
        if config.is_encoder_decoder:
            inputs["decoder_input_ids"] = torch.tensor([[config.decoder_start_token_id]])
        probabilities = self.model(**inputs).logits[0, -1].softmax(0)
        return answer_probabilities((token, probabilities[row].item()) for token, row in self.starts.items())

    def _ids(self, prompt: str) -> list[int]:
        chat = bool(self.tokenizer.chat_template) and not self.model.config.is_encoder_decoder
        if chat:
            prompt = self.tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}], add_generation_prompt=True, tokenize=False
            )
        return list(self.tokenizer(prompt, add_special_tokens=not chat, verbose=False)["input_ids"])


class Endpoint:
    def __init__(self, settings: JudgeSettings) -> None:
        try:
            import openai
        except ImportError as error:
            raise UsageError("--judge-url needs the openai package. Install the `judge` extra.") from error
        self.settings, self.openai = settings, openai
        key = os.environ.get("OPENAI_API_KEY") or "none"  # Local servers take any key, but the client insists on one.
        self.client = openai.OpenAI(base_url=settings.url, api_key=key, timeout=settings.timeout, max_retries=0)
        self.top_logprobs = TOP_LOGPROBS

    def fits(self, prompt: str) -> bool:
        """The endpoint's tokeniser is unknown. Few spend more than a token on two bytes."""
        return len(prompt.encode()) <= 2 * self.settings.context

    def answer(self, prompt: str) -> list[float]:
        try:
            reply = self.client.chat.completions.create(
                model=self.settings.model,
                messages=[{"role": "user", "content": prompt}],
                max_tokens=1,
                temperature=0,
                logprobs=True,
                top_logprobs=self.top_logprobs,
            )
            choice: Any = reply.choices[0]
            if choice.message.refusal or choice.finish_reason == "content_filter":
                raise JudgeFailure("refusal")
            if not (choice.logprobs and choice.logprobs.content and choice.logprobs.content[0].top_logprobs):
                raise JudgeFailure("no log-probabilities")
            found = answer_probabilities((top.token, math.exp(top.logprob)) for top in choice.logprobs.content[0].top_logprobs)
        except self.openai.APITimeoutError as error:
            raise JudgeFailure("time-out") from error
        except self.openai.APIStatusError as error:
            if error.status_code == 400 and self.top_logprobs > 5:  # Some services give no more than five.
                self.top_logprobs = 5
                return self.answer(prompt)
            raise JudgeFailure(f"HTTP {error.status_code}") from error
        except self.openai.APIConnectionError as error:
            raise JudgeFailure("no connection") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:  # The client does not validate replies.
            raise JudgeFailure("malformed reply") from error
        if not any(found):
            raise JudgeFailure("refusal")
        return found
