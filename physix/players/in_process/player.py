"""A model in this process as a player. Its back end writes in a worker thread."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Iterator
from itertools import islice

from physix.episode.turn import Observation
from physix.players.completion import Completion
from physix.players.in_process.backend import Backend, Ending, Pieces
from physix.players.language_model import LanguageModel
from physix.players.request import Sampling, TokenBudget

log = logging.getLogger(__name__)


class InProcessPlayer(LanguageModel):
    def __init__(
        self, name: str, backend: Backend, budget: TokenBudget, sampling: Sampling
    ) -> None:
        super().__init__(name, budget, sampling)
        self._backend = backend
        self._has_played = False

    async def _write(self, observation: Observation) -> None:
        stop = threading.Event()
        try:
            await self._backend.load(self._report)
            self.takes_effort = self._backend.takes_effort
            self.budget = await asyncio.to_thread(self._backend.limited, self.budget, observation)
            await self._stream(self._backend.write(observation, self.budget, self.sampling), stop)
        except Exception as error:
            # The Hub, the disk, the device and ZeroGPU's quota each fail in ways of their own.
            log.debug("A model in this process failed", exc_info=error)
            raise self._backend.explained(error) from None
        finally:
            stop.set()

    def _report(self, activity: str) -> None:
        self.activity = activity

    async def _stream(self, pieces: Pieces, stop: threading.Event) -> None:
        """Write the reply a slice at a time, so that other replies get the executor in between."""
        self.activity = f"Waiting for {self._backend.waits_for}"
        # ZeroGPU finds the visitor to charge in the context of the request.
        context = contextvars.copy_context()
        has_more = True
        while has_more:
            job = self._backend.executor.submit(
                context.run, self._write_a_slice, pieces, self._completion, stop
            )
            has_more = await asyncio.wrap_future(job)

    def _write_a_slice(self, pieces: Pieces, completion: Completion, stop: threading.Event) -> bool:
        """Returns whether the reply goes on."""
        count = 0
        for piece in islice(pieces, self._backend.pieces_in_a_slice):
            if stop.is_set():
                pieces.close()
                return False
            if isinstance(piece, Ending):
                completion.end(piece.prompt_tokens, piece.written_tokens, piece.cut_off)
            else:
                completion.add(piece)
                self.activity = f"{self.name} is writing"
            count += 1
        return count == self._backend.pieces_in_a_slice

    def _notes(self, observation: Observation) -> Iterator[str]:
        yield from super()._notes(observation)
        # Its own first turn need not be the episode's, since it may have taken over.
        if not self._has_played:
            yield from self._backend.notes(observation)
        self._has_played = True
