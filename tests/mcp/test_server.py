import asyncio
import shutil

from mcp import Client, StdioServerParameters


def test_the_sdks_client_against_the_running_server(repo):
    repo.describe("Writes | tests.", "skills/unit", 'trigger_files: ["*.test.ts"]\ntriggers: [testing]\n', "The body.")
    repo.write("secret.md", "SECRET")

    async def session():
        server = StdioServerParameters(
            command="skillgate", args=["mcp", str(repo.path / "skills")], env=repo.environment
        )
        async with Client(server) as client:

            async def detect(**arguments):
                result = await client.call_tool("skill_auto_detect", arguments)
                return [(match["name"], match["score"]) for match in result.structured_content["matches"]]

            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == {"skill_auto_detect", "skill_get", "skill_discover"}
            assert await detect(files=[str(repo.path / "src/a.test.ts")], text="add tests") == [("unit", 15)]
            table = (await client.call_tool("skill_auto_detect", {"text": "tests", "limit": 1})).content[0].text
            assert table.splitlines()[2] == "| unit | 5 |  | testing |"
            assert (await client.call_tool("skill_auto_detect", {})).is_error

            assert (await client.call_tool("skill_get", {"name": "unit"})).content[0].text.endswith("The body.")
            for name in ("../secret.md", str(repo.path / "secret.md"), "skills/unit"):
                assert (await client.call_tool("skill_get", {"name": name})).is_error

            repo.describe("Edited.", "skills/unit", "triggers: [coverage]\n").describe(
                "New.", "skills/new", "triggers: [tests]\n"
            )
            assert await detect(text="coverage of tests") == [("unit", 5)]
            found = (await client.call_tool("skill_discover", {})).structured_content["skills"]
            assert [(skill["name"], skill["description"]) for skill in found] == [("new", "New."), ("unit", "Edited.")]
            shutil.rmtree(repo.path / "skills/unit")
            assert await detect(text="coverage of tests") == [("new", 5)]

    asyncio.run(session())
