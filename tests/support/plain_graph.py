"""The default graph by the rules alone, with none of the quick ways that queries take."""

from collections import Counter

import pyoxigraph as ox

from ontopin.adapters.sparql.projection import engine_lines
from ontopin.adapters.sparql.prov import Provenance
from ontopin.adapters.sparql.scope import Scope
from ontopin.adapters.sparql.sight import Parts
from ontopin.ontology.sparql.running import Mended, run
from ontopin.pinning.ledger.entries import FUTURE
from ontopin.pinning.ledger.timeline import known_by
from ontopin.pinning.read.entailment import Entailment


def graph_of(ledger, histories, commits, time, known=FUTURE):
    provenance = Provenance(ledger, Scope(Parts.PROVENANCE))
    periods = Entailment(ledger, known).periods(histories, time, time + 1)
    triples = {triple for period in periods for triple in period.triples}
    for number in commits:
        triples.update(provenance.of_commit(number), provenance.agents_of_commit(number))
    for history in histories:
        triples.update(provenance.of_history(known_by(history, known)))
    return sorted(triples, key=repr)


def whole_graph(ledger, time, known):
    commits = range(1, ledger.head_at(known).commit + 1)
    return graph_of(ledger, list(ledger.scan()), commits, time, known)


def answer_from(triples, asked):
    """Each row as a set of variables with the text of their terms."""
    store = ox.Store()
    store.extend(ox.parse("".join(engine_lines(triples)), ox.RdfFormat.N_QUADS))

    def read(rows):
        names = [variable.value for variable in rows.variables]
        return Counter(
            frozenset((name, row[name].value) for name in names if row[name]) for row in rows
        )

    return run(store, Mended(*asked.request["query"]), read)
