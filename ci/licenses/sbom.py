"""An inventory as a CycloneDX 1.5 document. It has no timestamp, so that builds are reproducible."""

import json
import uuid

from inventory import Component


def describe(component: Component) -> dict[str, object]:
    fields: dict[str, object] = {
        "type": "library",
        "bom-ref": component.ref,
        "name": component.name,
        "version": component.version,
        "licenses": [{"expression": component.license}],
        "copyright": component.copyright,
        "purl": component.sha256 and component.ref,
        "hashes": component.sha256 and [{"alg": "SHA-256", "content": component.sha256}],
        "externalReferences": component.repository and [{"type": "vcs", "url": component.repository}],
    }
    return {name: value for name, value in fields.items() if value}


def cyclonedx(artifact: str, components: list[Component]) -> str:
    product = Component(artifact, components[0].version, components[0].license, artifact)
    product.needs = {each.ref for each in components} - {ref for each in components for ref in each.needs}
    body = {
        "metadata": {"component": describe(product)},
        "components": [describe(each) for each in components],
        "dependencies": [{"ref": each.ref, "dependsOn": sorted(each.needs)} for each in [product, *components]],
    }
    serial = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(body)).urn
    head = {"bomFormat": "CycloneDX", "specVersion": "1.5", "serialNumber": serial, "version": 1}
    return json.dumps(head | body, indent=2) + "\n"
