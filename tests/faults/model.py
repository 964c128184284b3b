"""What a book should say, worked out from plain lists at every question. It imports none of the product."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction
from math import floor, sqrt
from typing import NamedTuple

MAX_POSITIONS = 4
MAX_EXPOSURE = 4500
MAX_DAILY_LOSS = 200
RESERVED_FOR = timedelta(seconds=120)

_KEEP = 0.5 ** (1 / 100)
_WEIGHTS = (50, 100, 200)


class Setup(NamedTuple):
    signal: str
    side: str
    volatility: str
    symbol: str


@dataclass
class Position:
    first: dict
    held: Fraction = Fraction(0)
    cost: Fraction = Fraction(0)
    entered: Fraction = Fraction(0)
    notional: Fraction = Fraction(0)
    entry_fees: Fraction = Fraction(0)
    exits: list = field(default_factory=list)
    """When each was, and what it made after its own fees."""

    @property
    def way(self):
        return 1 if self.first["side"] == "buy" else -1

    @property
    def setup(self):
        signal, volatility = self.first.get("signal", "unlabelled"), self.first.get("volatility", "unknown")
        return Setup(signal, "long" if self.way > 0 else "short", volatility, self.first["symbol"])

    @property
    def closed_at(self):
        return None if self.held else self.exits[-1][0]

    @property
    def pnl(self):
        return sum(amount for _, amount in self.exits) - self.entry_fees if self.exits else None

    @property
    def risked(self):
        if "stop_price" not in self.first:
            return 0
        return self.way * (self.notional - self.entered * self.first["stop_price"])


def positions(fills):
    """Each fill first closes what it can at average cost, and opens with the rest."""
    found = []
    for fill in sorted(fills, key=lambda each: (each["at"], int(each["id"]))):
        left, price, fee = (
            Fraction(fill["quantity"]),
            fill["price"],
            Fraction(fill["fees"]) / fill["quantity"],
        )
        place = (fill["account"], fill["symbol"])
        now = next((p for p in found if p.held and (p.first["account"], p.first["symbol"]) == place), None)
        if now and now.first["side"] != fill["side"]:
            closing, average = min(left, now.held), now.cost / now.held
            now.exits.append((fill["at"], closing * (now.way * (price - average) - fee)))
            now.held -= closing
            now.cost -= closing * average
            left, now = left - closing, None
        if left:
            if now is None:
                found.append(now := Position(fill))
            now.held += left
            now.entered += left
            now.cost += left * price
            now.notional += left * price
            now.entry_fees += left * fee
    return found


class Reservation(NamedTuple):
    intent_id: str
    at: datetime
    exposure: Fraction


class Model:
    def __init__(self):
        self.fills = []
        self._reservations = []
        self._settlements = []
        self._refusals = []

    def record(self, fill):
        if all(each["id"] != fill["id"] for each in self.fills):
            self._settlements.append((fill.get("intent_id"), fill["quantity"] * fill["price"]))
        self.fills = [each for each in self.fills if each["id"] != fill["id"]] + [fill]

    def release(self, intent_id):
        self._settlements.append((intent_id, MAX_EXPOSURE))

    def gate(self, intent_id, setup, stake, now):
        """The stake factor."""
        trades = positions(self.fills)
        factor = self._limits(trades, stake, now)
        if factor:
            factor = min(factor, _expectancy(trades, setup, now) or self._probe(setup, now))
        if factor:
            self._reservations.append(Reservation(intent_id, now, stake * factor))
        return factor

    def _limits(self, trades, stake, now):
        held = [(True, each.cost) for each in trades if each.held] + list(self._reserved(now))
        if -sum(_realised_today(trades, now)) >= MAX_DAILY_LOSS:
            return 0
        if sum(takes_slot for takes_slot, _ in held) >= MAX_POSITIONS:
            return 0
        room = max(0, MAX_EXPOSURE - sum(exposure for _, exposure in held))
        share = Fraction(floor(Fraction(room) / stake * 10**9), 10**9)
        return min(1, share) if share >= Fraction(1, 1000) else 0

    def _reserved(self, now):
        """Once a later entry was allowed past its expiry, no step back of the clock revives a reservation."""
        for place, (intent_id, at, exposure) in enumerate(self._reservations):
            latest = max([now, *(later.at for later in self._reservations[place + 1 :])])
            filled = sum(value for cited, value in self._settlements if cited == intent_id)
            if latest < at + RESERVED_FOR and filled < exposure:
                yield not filled, exposure - filled

    def _probe(self, setup, now):
        self._refusals.append((setup, now))
        count, counted_at, probed = 0, None, None
        for refused, at in self._refusals:
            if refused[:2] == setup[:2]:
                if counted_at is None or at - counted_at >= timedelta(hours=1):
                    count, counted_at = count + 1, at
                if is_due := count >= (5 if refused == probed else 4):
                    count, probed = 0, refused
        return Fraction(1, 4) if is_due else 0


def _realised_today(trades, now):
    """A trade's last exit bears its entry fees. An exit dated a little ahead counts if it is a loss."""
    for trade in trades:
        for place, (at, amount) in enumerate(trade.exits, 1):
            net = amount - trade.entry_fees * (not trade.held and place == len(trade.exits))
            if at.date() >= now.date() and at <= now + timedelta(hours=15 if net < 0 else 0):
                yield net


def _expectancy(trades, setup, now):
    known = [
        each for each in trades if each.setup[:2] == setup[:2] and not each.held and each.closed_at <= now
    ]
    known.sort(key=lambda each: (each.closed_at, each.first["at"], each.first["id"]))
    in_r = all(each.risked > 0 for each in known)
    results = []
    for trade in known:
        result = float(trade.pnl / (trade.risked if in_r else trade.notional))
        n, _, q, _ = _sums(results)
        bound = 20 * sqrt(q / n) if n >= 20 else abs(result)
        results.append((trade, max(-bound, min(bound, result))))
    levels = [_sums([each for each in results if each[0].setup[:size] == setup[:size]]) for size in (2, 3, 4)]
    edge, evidence = 0.2, 0
    if levels[0][2] > 0:
        scale = sqrt(levels[0][2] / levels[0][0])
        for (n, s, _, variance), weight in zip(levels, _WEIGHTS, strict=True):
            edge = (s / scale + weight * edge) / (n + weight)
            if variance > 0:
                evidence = max(evidence, -s / sqrt(variance))
    if edge >= 0 or evidence < 0.5:
        return 1
    return Fraction(1, 2) if edge >= -0.05 or evidence < 1.5 else 0


def _sums(results):
    """The decayed count, sum and sum of squares, and the sum of each cluster's square."""
    n = s = q = 0
    clusters, first_close = [], None
    for place, (trade, result) in enumerate(results, 1):
        weight = _KEEP ** (len(results) - place)
        n, s, q = n + weight, s + weight * result, q + weight * result**2
        if first_close is None or trade.first["at"] >= first_close:
            clusters.append(0)
            first_close = trade.closed_at
        clusters[-1] += weight * result
    return n, s, q, sum(each**2 for each in clusters)
