"""One company under the several names that people and invoices give it."""

import re

_LEGAL_WORDS = {"inc", "llc", "ltd", "limited", "gmbh", "corp", "corporation", "co", "pbc", "bv", "sarl", "emea", "com"}
_INVOICED_AS = {
    "amazonwebservices": "aws",
    "amazonaws": "aws",
    "googlecloud": "gcp",
    "googlecloudplatform": "gcp",
    "microsoftazure": "azure",
    "oraclecloud": "oci",
    "claude": "anthropic",
}


def company_of(vendor: str) -> str:
    """`GitHub, Inc.` is `github`."""
    name = "".join(word for word in re.findall(r"\w+", vendor) if word not in _LEGAL_WORDS) or vendor
    return _INVOICED_AS.get(name, name)
