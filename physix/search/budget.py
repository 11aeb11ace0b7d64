"""How much the search tries. Work is counted as by `Shooter.work`, so no result depends on load."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    # In all.
    effort: float = 1.0
    """Scales the work allowed."""
    work_a_variable: float = 1.8e6
    """Each variable brings a rate to find. Most searches end long before they have spent it."""
    work_a_value: float = 1000
    """Each sample makes every fit dearer."""
    most_work: float = 6.5e6
    """Somebody is waiting."""
    one_move: float = 0.05
    """The share after which a move ends, so that stiff or long forms do not use up the rest."""
    concluding: float = 0.2
    """A further share for each of the three last stages, so that none is starved."""

    # Orders.
    order_margin: float = 15.0
    """The second order is given up this many nats behind a law that leaves only noise."""
    plain_rate: float = 9.0
    """No second-order law betters a first-order one that fits at under this many nats a rate."""
    astray: float = 0.05
    """A law that leaves this share of the variance has not followed the data."""

    # Proposing.
    columns: int = 2500
    """The width of a table of terms. The dearest are left out, and can still be grown."""
    rational_columns: int = 4000
    """A denominator with two constants needs a grid of both, so these tables are wider."""
    flux_columns: int = 350
    """Each of these is tried in every rate and in every flux between rates."""
    terms: int = 10
    """To a rate. The beam stops long before, unless each new term keeps gaining."""
    terms_if_clean: int = 7
    """With no noise each term does gain, and a long polynomial would stand in for a function."""
    beam: int = 48
    """Subsets of terms kept at each size. A wider beam finds few that a simulation would keep."""
    common_terms: int = 6
    """So many are tried whatever the data, as the rivals that people expect."""
    curve_samples: int = 40
    """Along a smooth curve the errors are far from independent: a run counts as this many."""

    # Exploring.
    joint_seeds: int = 6
    """First suggestions tried for all rates together, before there is a law to vary."""
    seeds: int = 10
    """And then for each rate."""
    fits_a_move: int = 10
    """The linearised fit ranks forms only roughly, so several are simulated."""
    crossings: int = 16
    """Mixes of good rates that are tried when varying one at a time has stalled."""
    edits: int = 40
    """Changes to the best law's functions and terms that are tried then."""
    edits_in_turn: int = 3
    """So many are made one upon another."""
    worth_improving: float = 10.0
    """A form this many nats behind the best is no longer built on."""
    suspect: float = 20.0
    """A leading suggestion that ended this many nats behind may have had a poor start."""
    long_rate: float = 10.0
    """On clean data, a rate of this many nats may stand in for a function, and gets more fits."""
    far: float = 4.0
    """So many spreads from zero, the origin of a variable may well be arbitrary."""

    # Segments.
    carried: int = 16
    """Forms that are fitted again when segments or weights change."""
    longest_segment: float = 100.0
    """In time constants: about fifteen cycles. In longer ones a new form slips a cycle."""
    many_segments: int = 100
    """Damping cannot be seen in so many, so there is no use in lingering on them."""
    chaotic_growth: float = 300.0
    """Segments get no longer where an error in the start would grow this much."""

    def work(self, variables: int, values: int) -> float:
        wanted = self.work_a_variable * variables + self.work_a_value * values
        return self.effort * min(wanted, self.most_work)
