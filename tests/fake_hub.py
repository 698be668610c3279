"""As much of the Hub's HTTP interface as the real client needs to push and download, on loopback.

Errors have the statuses and headers that huggingface_hub's `hf_raise_for_status` reads.
"""

import base64
import hashlib
import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

WRITER, READER = "a-token", "a-token-that-reads"  # both of the user `me`; any other token is invalid


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.private, self.large, self.downloads = {}, {}, {}, []
        self.refuses_commits = None  # or a status and the reason
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def revision(self, repo):
        return hashlib.sha1(repr(sorted(self.repos[repo].items())).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, hub = unquote(urlsplit(self.path).path), self.server
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.token not in ("", WRITER, READER):
            return self.refuse(401, "Invalid credentials in Authorization header")
        if path == "/api/validate-yaml":
            return self.send({})
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        if path.startswith("/large/"):
            hub.large[path.removeprefix("/large/")] = self.body
            return self.send({})
        match = re.fullmatch(r"(?:/api/models)?/([\w-]+/[\w-]+)(?:\.git)?/?([\w-]*)/?([^/]*)/?(.*)", path)
        if not self.token and (not match or hub.private.get(match[1], True)):
            return self.refuse(401, "Invalid username or password.")
        if not match or match[1] not in hub.repos:
            return self.refuse(404, "Repository not found", {"X-Error-Code": "RepoNotFound"})
        self.repo, route, detail, name = match.groups()
        if (route in ("preupload", "commit") or (route, detail) == ("auth-check", "write")) and not self.may_write():
            return self.refuse(403, "Forbidden: you must use a write token to upload to a repository.")
        self.files = hub.repos[self.repo]
        getattr(self, f"on_{route.replace('-', '_') or 'revision'}")(name)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def may_write(self):
        return self.token == WRITER and self.repo.startswith("me/")

    def create(self, request):
        owner, hub = request.get("organization") or "me", self.server
        self.repo = f"{owner}/{request['name']}"
        if not self.may_write():
            return self.refuse(403, f'You don\'t have the rights to create a model under the namespace "{owner}"')
        address = {"url": f"{hub.url}/{self.repo}"}
        if self.repo in hub.repos:
            return self.send({"error": "You already created this model repo", **address}, 409)
        hub.repos[self.repo] = {".gitattributes": b"*.safetensors filter=lfs diff=lfs merge=lfs -text\n"}
        hub.private[self.repo] = request.get("visibility") == "private"
        self.send(address)

    def on_auth_check(self, _):
        self.send(b"OK")

    def on_revision(self, _):
        siblings = [{"rfilename": name} for name in self.files]
        hub = self.server
        self.send(
            {"id": self.repo, "sha": hub.revision(self.repo), "private": hub.private[self.repo], "siblings": siblings}
        )

    def on_tree(self, folder):
        self.send(
            [
                {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
                for name, content in self.files.items()
                if name.startswith(folder)
            ]
        )

    def on_preupload(self, _):
        names = [file["path"] for file in json.loads(self.body)["files"]]
        modes = ["lfs" if name.endswith((".safetensors", ".npy")) else "regular" for name in names]
        self.send(
            {"files": [{"path": n, "uploadMode": m, "shouldIgnore": False} for n, m in zip(names, modes, strict=True)]}
        )

    def on_info(self, _):
        objects = json.loads(self.body)["objects"]
        uploads = [{**one, "actions": {"upload": {"href": f"{self.server.url}/large/{one['oid']}"}}} for one in objects]
        self.send({"transfer": "basic", "objects": uploads})

    def on_commit(self, _):
        if self.server.refuses_commits:
            return self.refuse(*self.server.refuses_commits)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                self.files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                self.files[value["path"]] = self.server.large[value["oid"]]
            elif line["key"] == "deletedFile":
                del self.files[value["path"]]
        revision = self.server.revision(self.repo)
        self.send({"commitUrl": f"{self.server.url}/{self.repo}/commit/{revision}", "commitOid": revision})

    def on_resolve(self, name):
        headers = {"X-Repo-Commit": self.server.revision(self.repo)}
        if name not in self.files:
            return self.refuse(404, "Entry not found", {**headers, "X-Error-Code": "EntryNotFound"})
        self.server.downloads.append(name)
        self.send(self.files[name], 200, {**headers, "ETag": f'"{hashlib.sha1(self.files[name]).hexdigest()}"'})

    def refuse(self, status, reason, headers=None):
        self.send({"error": reason}, status, {"X-Error-Message": reason, **(headers or {})})

    def send(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        always = {"Content-Length": len(content), "X-Request-Id": f"Root=1-{uuid.uuid4().hex};{uuid.uuid4()}"}
        for name, value in (always | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
