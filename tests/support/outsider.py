"""What an outsider would write from docs/storage.md alone. It imports nothing of ontopin."""

import json
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.serialization import load_pem_public_key


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def h(value):
    return sha256(canonical(value)).hexdigest()


def accepts(proof, public_pem):
    try:
        key, checkpoint = load_pem_public_key(public_pem), proof["checkpoint"]
        for signed, format in (proof, "ontopin-proof-1"), (checkpoint, "ontopin-checkpoint-1"):
            rest = {name: value for name, value in signed.items() if name != "signature"}
            key.verify(bytes.fromhex(signed["signature"]), canonical(rest))
            assert signed["format"] == format

        node = sha256(b"\0" + canonical(proof["version"])).digest()
        place, last = proof["index"], checkpoint["tree_size"] - 1
        assert 0 <= place <= last
        for sibling in map(bytes.fromhex, proof["path"]):  # RFC 9162, section 2.1.3.2
            assert last > 0
            if place % 2 or place == last:
                node = sha256(b"\1" + sibling + node).digest()
                while place and place % 2 == 0:
                    place, last = place >> 1, last >> 1
            else:
                node = sha256(b"\1" + node + sibling).digest()
            place, last = place >> 1, last >> 1
        assert (last, node.hex()) == (0, checkpoint["root_hash"])

        if proof["erased_at"] is not None:
            return proof["payload"] is None and proof["values_salt"] is None
        values = [proof["values_salt"], sha256(proof["payload"].encode()).hexdigest()]
        return h(values) == proof["version"]["values_hash"]
    except (AssertionError, InvalidSignature, KeyError, TypeError, ValueError, AttributeError):
        return False


def leaves_of(bundle, namespace):
    """The entries of the tree, from a bundle's file."""
    commits, seed = {}, None
    for line in map(json.loads, bundle.read_bytes().splitlines()):
        if line["record"] == "commit":
            commit = commits[line["commit"]] = line
            seed = h([seed, commit["commit_hash"], commit["entries_hash"]])
        elif line["record"] == "entry":
            key = seed, line["identity_hash"], line["version"]
            text = line["canonical_payload"]
            payload = line.get("erased_sha256") or sha256(text.encode()).hexdigest()
            cited = json.loads(line.get("citations") or "[[null, null]]")
            own = "version", "operation", "types", "state", "valid_from", "valid_to"
            yield canonical(
                {
                    **{name: line[name] for name in own},
                    **{name: commit[name] for name in ("commit", "recorded_at", "schema_version")},
                    **{name: commit["provenance"][name] for name in ("agent", "activity")},
                    "element": line["ontology_iri"],
                    "id": line["object_id"],
                    "roles": [
                        [r["role_name"], r["ordinal"], r["participant"]] for r in line["roles"]
                    ],
                    "rows": [_row(line, commit, commits, namespace, *each) for each in cited],
                    "values_hash": h([h(["values", *key]), payload]),
                    "salt": h(["leaf", *key]),
                }
            )


def _row(entry, own, commits, namespace, source, line, commit=0, properties=None):
    run = json.loads(entry["origin"]) if entry["origin"] else commits.get(commit, own)
    said = run["provenance"]
    files = [each for each in said["sources"] if each["sha256"]]
    file = files[0] if line is None and len(files) == 1 else {}
    file = file if source is None else said["sources"][source]
    others = [each["iri"] for each in said["sources"] if not each["sha256"]]
    return {
        **{name: said.get(name) for name in ("agent", "on_behalf_of", "activity")},
        "recorded_at": run["recorded_at"],
        "feed": (run.get("extract") or {}).get("feed"),
        "file": file.get("iri"),
        "file_sha256": file.get("sha256"),
        "line": line,
        "properties": properties,
        "sources": [iri for iri in others if not iri.startswith(("file:", f"{namespace}:"))],
    }
