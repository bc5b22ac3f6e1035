"""The pages' addresses. All share one frame, which the modules under static/ fill from the API."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.templating import Jinja2Templates

from phenotype_lib.core.hashing import content_hash
from phenotype_services.web.small_cell_suppression import callers_gate

STATIC = Path(__file__).with_name("static")
_CONTENT = [file.read_text("utf-8") for file in sorted(STATIC.rglob("*.*"))]
ASSETS = f"/static/{content_hash(_CONTENT)[:12]}"
"""It changes with the files, so browsers may keep them for good."""
PAGES = {
    "/": "start",
    "/curate/{session}": "curate",
    "/elicit/{session}": "elicit",
    "/editor": "editor",
    "/editor/{reference:name}": "editor",
    "/review": "queue",
    "/review/{name:name}": "review",
    "/library": "library",
    "/library/{reference:name}": "entry",
    "/charts/{review}": "charts",
    "/compare": "compare",
    "/builds/{build}": "build",
    "/data": "data",
    "/tables": "tables",
    "/runs": "runs",
    "/account": "account",
    "/admin": "admin",
    "/docs": "docs",
}

_templates = Jinja2Templates(Path(__file__).with_name("templates"))
_templates.env.globals["assets"] = ASSETS
router = APIRouter(include_in_schema=False)


def sign_in_page(request: Request, *, status: int = 200, message: str = "") -> Response:
    context = {"message": message, "sso": bool(request.app.state.provider)}
    return _templates.TemplateResponse(request, "sign-in.html", context, status)


def frame(request: Request, page: str, status: int = 200) -> Response:
    context = {"page": page, "account": request.state.account, "gate": callers_gate()}
    return _templates.TemplateResponse(request, "frame.html", context, status)


def wants_page(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("accept", "")


def _add(path: str, page: str) -> None:
    @router.get(path, name=page)
    async def show(request: Request) -> Response:
        return frame(request, page)


for _path, _page in PAGES.items():
    _add(_path, _page)
