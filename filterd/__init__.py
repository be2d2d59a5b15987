"""filterd's public API: all that a plugin or a script may import."""

import os

# A worker has one core. OpenBLAS would start a spinning thread for each, in every process.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from filterd.api import Filter
from filterd.config import Config, load_config
from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.hookspecs import Manifest, hook
from filterd.learning import features
from filterd.learning.features import Features
from filterd.learning.label import Label, Source
from filterd.learning.model import Array, Arrays
from filterd.mailboxes import Mail, read_index, read_mail
from filterd.message import Address, Attachment, Message, Url, fold, registered_domain
from filterd.plugins import known_facts, load_plugins
from filterd.resolver import DnsError, DnsTimeoutError, RecordType, Resolver
from filterd.scan import Scan
from filterd.settings import Duration, Endpoint, Network, Settings, Size, in_networks
from filterd.settings.conversion import collect, convert
from filterd.state import open_private, write_atomically
from filterd.text import printable
from filterd.verdict import JUNK_LINE, Action, Facts, Header, Reason, Result, Verdict, Vote
from filterd.yamlfile import Fault, FileError, Node, parse_yaml, read_yaml, suggest

__all__ = [
    "JUNK_LINE",
    "Action",
    "Address",
    "Array",
    "Arrays",
    "Attachment",
    "Config",
    "DnsError",
    "DnsTimeoutError",
    "Duration",
    "Endpoint",
    "Envelope",
    "Facts",
    "Fault",
    "Features",
    "FileError",
    "Filter",
    "FilterdError",
    "Header",
    "Label",
    "Mail",
    "Manifest",
    "Message",
    "Network",
    "Node",
    "Reason",
    "RecordType",
    "Resolver",
    "Result",
    "Scan",
    "Settings",
    "Size",
    "Source",
    "Url",
    "Verdict",
    "Vote",
    "collect",
    "convert",
    "features",
    "fold",
    "hook",
    "in_networks",
    "known_facts",
    "load_config",
    "load_plugins",
    "open_private",
    "parse_yaml",
    "printable",
    "read_index",
    "read_mail",
    "read_yaml",
    "registered_domain",
    "suggest",
    "write_atomically",
]
