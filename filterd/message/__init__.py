"""Reads mail as its reader sees it. Rules and learners share this one reading."""

from filterd.message.addresses import Address
from filterd.message.attachments import Attachment
from filterd.message.domains import registered_domain
from filterd.message.letters import fold
from filterd.message.message import Message
from filterd.message.urls import Url

__all__ = ["Address", "Attachment", "Message", "Url", "fold", "registered_domain"]
