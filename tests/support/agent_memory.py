"""What the tests of syncing and recalling look at."""

from functools import cache

import ontopin

RETAIN = "POST .*/memories$"
DRAFTS = "DecisionRecord/drafts"


@cache
def bundled():
    return ontopin.PinStore().catalog


def counts(result):
    return result.sent, result.deleted, len(result.refused)


def only_document(server):
    (document,) = server.documents.values()
    return document


def statuses(memory, **options):
    return [(m.text, m.status) for m in memory.recall("drafts", stale=True, **options).memories]
