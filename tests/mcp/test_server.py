import asyncio
import shutil

from mcp import Client, StdioServerParameters


def connect(repo):
    arguments = ["mcp", str(repo.path / "skills")]
    return Client(StdioServerParameters(command="skillgate", args=arguments, env=repo.environment))


async def detect(client, **arguments):
    result = await client.call_tool("skill_auto_detect", arguments)
    return [(match["name"], match["score"]) for match in result.structured_content["matches"]]


def test_the_sdks_client_against_the_running_server(repo):
    repo.describe("Writes | tests.", "skills/unit", 'trigger_files: ["*.test.ts"]\ntriggers: [testing]\n', "The body.")
    repo.write("secret.md", "SECRET")

    async def session():
        async with connect(repo) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == {"skill_auto_detect", "skill_get", "skill_discover"}
            assert await detect(client, files=[str(repo.path / "src/a.test.ts")], text="add tests") == [("unit", 15)]
            table = (await client.call_tool("skill_auto_detect", {"text": "tests", "limit": 1})).content[0].text
            assert table.splitlines()[2] == "| unit | 5 |  | testing |"
            assert (await client.call_tool("skill_auto_detect", {})).is_error

            assert (await client.call_tool("skill_get", {"name": "unit"})).content[0].text.endswith("The body.")
            for name in ("../secret.md", str(repo.path / "secret.md"), "skills/unit"):
                assert (await client.call_tool("skill_get", {"name": name})).is_error

    asyncio.run(session())


def test_the_server_follows_edits_at_once_and_finds_new_skills_when_asked(repo):
    repo.describe("Writes tests.", "skills/unit", "triggers: [testing]\n")

    async def session():
        async with connect(repo) as client:
            assert await detect(client, text="tests") == [("unit", 5)]

            repo.describe("Edited.", "skills/unit", "triggers: [coverage]\n")
            repo.describe("New.", "skills/new", "triggers: [tests]\n")
            assert await detect(client, text="coverage") == [("unit", 5)]
            assert await detect(client, text="tests") == []

            repo.describe("Edited again.", "skills/unit", "triggers: [coverage]\n")
            got = await client.call_tool("skill_get", {"name": "unit"})
            assert got.structured_content["description"] == "Edited again."

            found = (await client.call_tool("skill_discover", {})).structured_content["skills"]
            descriptions = [(skill["name"], skill["description"]) for skill in found]
            assert descriptions == [("new", "New."), ("unit", "Edited again.")]
            assert await detect(client, text="coverage of tests") == [("new", 5), ("unit", 5)]

            shutil.rmtree(repo.path / "skills/unit")
            assert await detect(client, text="coverage of tests") == [("new", 5)]
            assert (await client.call_tool("skill_get", {"name": "unit"})).is_error

    asyncio.run(session())
