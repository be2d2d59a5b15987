"""Finds, imports and validates the plugins that the config enables. No other plugin is imported."""

import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import metadata, util
from inspect import isfunction, signature
from pathlib import Path
from typing import Any, Literal

import pluggy

from filterd import hookspecs
from filterd.config import Config
from filterd.errors import FilterdError
from filterd.hookspecs import Manifest
from filterd.settings import Settings
from filterd.settings.conversion import collect, convert
from filterd.yamlfile import Node, suggest

ENTRY_POINTS = "filterd.plugins"
ON_BY_DEFAULT = ("rules", "naive_bayes", "logistic", "near_duplicate", "personal", "sender_history")
Origin = Path | metadata.EntryPoint


class Switches(Settings):
    """The settings that every plugin has."""

    enabled: bool = True
    shadow: bool = False
    on_failure: Literal["pass", "defer"] = "pass"


@dataclass(eq=False)
class Plugin:
    name: str
    manifest: Manifest
    switches: Switches
    settings: Settings
    hooks: dict[str, Callable[..., Any]]
    state: Any = None

    @property
    def weighed(self) -> bool:
        return self.manifest.weighed or bool(self.manifest.arrays)


def available_plugins(config: Config) -> dict[str, Origin]:
    found: dict[str, Origin] = {entry.name: entry for entry in metadata.entry_points(group=ENTRY_POINTS)}
    for folder in config.plugin_folders:
        if not folder.is_dir():
            raise FilterdError(f"the plugin folder {folder} does not exist")
        found |= {file.stem: file for file in sorted(folder.iterdir()) if file.suffix == ".py"}
    return found


def plugin_sections(config: Config, origins: Mapping[str, object]) -> dict[str, Node]:
    """The config of each plugin that is named, or on by default."""
    named = {name if name in origins else name.lower(): section for name, section in config.plugins.items()}
    return dict.fromkeys(ON_BY_DEFAULT, Node(None)) | named


def load_plugins(config: Config, extra: Mapping[str, object] | None = None) -> list[Plugin]:
    """`extra` holds plugins that are already imported, by name."""
    origins = {**available_plugins(config), **(extra or {})}
    sections = plugin_sections(config, origins)
    sections |= {name: Node(None) for name in extra or () if name not in sections}
    loaded = collect(partial(load_plugin, name, section, origins) for name, section in sections.items())
    return [plugin for plugin in loaded if plugin]


def known_facts(plugins: Iterable[Plugin]) -> dict[str, str]:
    """A description of each fact that these plugins gather."""
    return {name: text for plugin in plugins for name, text in plugin.manifest.facts.items()}


def load_plugin(name: str, section: Node, origins: Mapping[str, object]) -> Plugin | None:
    if isinstance(section.value, str):  # `name: false`
        section = section._replace(value={"enabled": section})
    entries = convert(section, dict[str, Node], name)
    common = {key: value for key, value in entries.items() if key.lower() in Switches.__struct_fields__}
    switches = convert(section._replace(value=common), Switches, name)
    if not switches.enabled:
        return None
    if name not in origins:
        raise section.error(f"no plugin '{name}' is installed or in plugin_folders; {suggest(name, origins)}")
    try:
        module = _import(origins[name])
    except (Exception, SystemExit) as error:
        raise FilterdError(f"plugin {name} cannot be imported: {describe(error)}") from error
    manifest = getattr(module, "manifest", None) or Manifest()
    if not isinstance(manifest, Manifest) or Settings not in getattr(manifest.settings, "__mro__", ()):
        raise FilterdError(f"plugin {name}: write manifest = Manifest(settings=a subclass of Settings, ...)")
    own = {key: value for key, value in entries.items() if key not in common}
    settings = convert(section._replace(value=own), manifest.settings, name)
    return Plugin(name, manifest, switches, settings, _hooks(name, module))


def _import(origin: object) -> object:
    if isinstance(origin, metadata.EntryPoint):
        return origin.load()
    if not isinstance(origin, Path):
        return origin
    spec = util.spec_from_file_location(f"filterd_plugin_{origin.stem}", origin)
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _hooks(name: str, module: object) -> dict[str, Callable[..., Any]]:
    manager = pluggy.PluginManager("filterd")
    manager.add_hookspecs(hookspecs)
    known = {hook: caller.spec.argnames for hook, caller in vars(manager.hook).items()}
    # pluggy would find most of these too, but suggests no right spelling.
    for attribute in dir(module):
        if (options := manager.parse_hookimpl_opts(module, attribute)) is None:
            if attribute in known and _is_defined_in(module, getattr(module, attribute)):
                raise FilterdError(f"plugin {name}: {attribute} lacks @hook, so it would never run")
            continue
        hook = options.get("specname") or attribute
        if hook != attribute:
            raise FilterdError(f"plugin {name}: name the function {hook}, since specname is not followed")
        if hook not in known and options.get("optionalhook"):
            continue
        if hook not in known:
            raise FilterdError(f"plugin {name}: there is no hook '{hook}'; {suggest(hook, known)}")
        for argument in signature(getattr(module, attribute)).parameters:
            if argument not in known[hook]:
                cause = f"{hook} has no argument '{argument}'; {suggest(argument, known[hook])}"
                raise FilterdError(f"plugin {name}: {cause}")
    manager.register(module, name)
    hooks = {hook: impl for hook, caller in vars(manager.hook).items() for impl in caller.get_hookimpls()}
    if any(impl.wrapper or impl.hookwrapper for impl in hooks.values()):
        raise FilterdError(f"plugin {name}: hook wrappers are not run; write a plain or async hook")
    return {hook: impl.function for hook, impl in hooks.items()}


def _is_defined_in(module: object, value: object) -> bool:
    return isfunction(value) and value.__module__ == getattr(module, "__name__", value.__module__)


def describe(error: BaseException) -> str:
    """An exception in one line, with the place that raised it."""
    if isinstance(error, FilterdError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}"
