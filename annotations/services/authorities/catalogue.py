"""The authority files that the operator has added. The caller checks who may change them."""

import msgspec
from django.core.exceptions import ValidationError

from annotations.models.authorities import Authority
from annotations.services.authorities.protocol import Service
from annotations.services.database.validation import save_valid
from annotations.services.knowledge.cache import cache
from linking.errors import DelicateError

GND_NAME, GND_ADDRESS = "GND", "https://lobid.org/gnd/reconcile/"
NOTICE = "Once a service is on, it receives what editors search for. Until then, nothing is sent."


def switch_on(address: str, name: str = "") -> Authority:
    """Add a service or switch it on again. Its manifest is read, and a failure changes nothing."""
    given = Authority(address=address.strip(), name=name.strip())
    try:
        given.clean_fields()
    except ValidationError as error:
        raise DelicateError(" ".join(error.messages)) from None
    with Service(given.address, given.name) as service:
        manifest = service.manifest()
    addresses = (given.address, service.address)
    authority = Authority.objects.filter(address__in=addresses).first() or given
    own_name = " ".join(manifest.name.split())[: Authority._meta.get_field("name").max_length]
    authority.name = given.name or authority.name or own_name or "Authority"
    authority.address, authority.enabled = service.address, True
    authority.manifest = msgspec.to_builtins(manifest)
    save_valid(authority)
    cache.drop("authority outages", [str(authority.pk)])
    return authority


def switch_off(authority: Authority) -> None:
    Authority.objects.filter(pk=authority.pk).update(enabled=False)


def has_gnd() -> bool:
    return any("/gnd" in a.manifest["identifierSpace"] for a in Authority.objects.all())
