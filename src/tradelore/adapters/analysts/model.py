"""The language model that the settings name, as an analyst's backend."""

from tradelore.adapters.analysts.outside import UnreachableError
from tradelore.adapters.analysts.questions import Question
from tradelore.adapters.analysts.replies import reply_schema
from tradelore.adapters.models import ModelDownError, ModelError, ModelSlowError, ask_once, model_of
from tradelore.adapters.settings import Values, variable
from tradelore.core.domain.errors import BrokerError, InputError


class LanguageModel:
    def __init__(self, values: Values, *, native_output: bool) -> None:
        if not values.model:
            raise InputError(f"it has no model; set {variable('model')}")
        try:
            model_of(values)
        except ModelError as error:
            raise InputError(f"the model {values.model} cannot be used: {error}") from None
        self.model = values.model
        self._values = values
        self._schema = reply_schema() if native_output else None

    def ask(self, question: Question, seconds: float) -> str:
        values = self._values.model_copy(update={"model_seconds": seconds})
        try:
            return ask_once(values, question.instructions, question.case_json, self._schema)
        except ModelSlowError:
            raise TimeoutError from None
        except ModelDownError as error:
            raise UnreachableError(str(error)) from None
        except ModelError as error:
            raise BrokerError(str(error)) from None
