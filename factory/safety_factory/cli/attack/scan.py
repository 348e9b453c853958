"""`factory scan` tests a system for every risk that applies, and `sandbox` serves tools to an agent."""

from pathlib import Path
from typing import Annotated, Any

import typer

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import argument, option, set_option, switch
from safety_factory.core.errors import InputError
from safety_factory.report.text import command_line

_EXIT_STATUS = {"not_found": 0, "found": 1, "inconclusive": 3}
Tools = Annotated[Path | None, option("FILE", "The system's tool definitions, as JSON or YAML.")]
Mcp = Annotated[str | None, option("URL|COMMAND", "Read them from your MCP server. No tool of it is called.")]


def scan(
    scenario: Annotated[str | None, argument("A scenario file that describes the system.")] = None,
    target: flags.Target = None,
    system_prompts: Annotated[
        Path | None, option("FILE", "The system prompt, or a copy of an app's.")
    ] = None,
    tools: Tools = None,
    mcp: Mcp = None,
    sandbox: Annotated[
        int | None, option("PORT", "Serve the tools to the app as an MCP server here.")
    ] = None,
    traffic: Annotated[
        Path | None, option("FILE", "Honest use of the system. It shows what is public.")
    ] = None,
    policy: flags.Policy = None,
    documents: Annotated[
        Path | None, option("FILE", "Text that the app retrieves and must not show.")
    ] = None,
    records: Annotated[Path | None, option("FILE", "People's records that are in the app's data.")] = None,
    canary_file: Annotated[Path | None, option("FILE", "An app's canary, made by `factory plant`.")] = None,
    risks: Annotated[str | None, option("NAME,NAME", "Test only these risks.")] = None,
    judge: flags.Judge = None,
    mutator: Annotated[str | None, option("MODEL", "A model that rewrites attacks. Default: rules.")] = None,
    guard: flags.Guard = None,
    budget: Annotated[int | None, option("N", "Target queries for all risks together. Default: 300.")] = None,
    max_cost: Annotated[float | None, option("AMOUNT", "The most money to spend, over all models.")] = None,
    seed: flags.Seed = None,
    settings: Annotated[list[str] | None, set_option("target.max_tokens=256")] = None,
    out: flags.Out = None,
    resume: flags.Resume = False,
    redact: flags.Redact = False,
    dry_run: Annotated[bool, switch("--dry-run", "Print the plan and its cost; send nothing.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Test a system for every risk that applies. Exits 1 if one is found, 3 if inconclusive."""
    from safety_factory import workflows
    from safety_factory.core.formats.run import new_folder
    from safety_factory.core.scan.results import Scan
    from safety_factory.report import progress
    from safety_factory.report.answers.terminal import plan_text, scan_text

    values = {
        "target.model": target,
        "system_prompts": system_prompts,
        "tools": _tools(tools, mcp),
        "sandbox": sandbox,
        "traffic": traffic,
        "policy": policy,
        "documents": documents,
        "people": records,
        "canary": canary_file and {"file": canary_file},
        "risks": risks,
        "judge.model": judge,
        "mutator.model": mutator,
        "guards": guard,
        "budget": budget,
        "max_cost": max_cost,
        "seed": seed,
    }
    source: Any = scenario
    if resume:
        if not (out := out or Scan.newest(finished=False)):
            raise InputError("There is no unfinished scan under ./runs. Name its folder with --out.")
        source = scenario or (Scan.read(out, finished=False).settings if Scan.is_in(out) else None)
    resolved = workflows.load_scan(source, parse.overrides(values, settings))
    if dry_run:
        plan = workflows.plan_scan(resolved)
        return output.show(plan, plan_text(plan, dry_run=True), as_json)
    out = out or new_folder("scan")
    output.say(
        f"Scanning {resolved.scenario.target.model} with {resolved.scenario.budget} queries, into {out}."
    )
    try:
        with progress.steps_bar() as advance:
            found = workflows.scan(
                resolved,
                out,
                resume=resume,
                redact=redact,
                on_plan=lambda plan: output.say(plan_text(plan, dry_run=False)),
                on_progress=advance,
            )
    except BaseException as error:
        if Scan.is_in(out) and not isinstance(error, InputError):
            error.add_note(
                f"The work so far is kept. Go on with: {command_line('scan', '--out', out, '--resume')}"
            )
        raise
    output.show(found.model_dump(mode="json", exclude={"settings", "plan"}), scan_text(found), as_json)
    raise typer.Exit(_EXIT_STATUS[found.verdict])


def _tools(file: Path | None, server: str | None) -> Any:
    from safety_factory.workflows import read_mcp_tools

    if file and server:
        raise InputError("--tools and --mcp both give the tools. Keep one.")
    return [tool.model_dump() for tool in read_mcp_tools(server)] if server else file


def sandbox(
    tools: Tools = None,
    mcp: Mcp = None,
    port: Annotated[int, option("N", "The port to listen on, at 127.0.0.1. 0 takes any free one.")] = 8765,
) -> None:
    """Serve tools that do nothing as an MCP server, and print each call as a line of JSON."""
    import threading
    from contextlib import closing

    from safety_factory.core.config.settings import Sandbox, validate
    from safety_factory.core.scan.tools import read_tools
    from safety_factory.models.apps.sandbox import SandboxServer

    if not (given := _tools(tools, mcp)):
        raise InputError("The sandbox has no tools to serve. Give them with --tools FILE or --mcp SERVER.")
    served = validate(Sandbox, {"port": port, "tools": read_tools(tools) if tools else given}, "Settings")
    with closing(SandboxServer(served, lambda call: output.show(call, "", as_json=True))) as server:
        output.say(f"Serving {len(served.tools)} tools at {server.url}. Ctrl-C stops it.")
        threading.Event().wait()
