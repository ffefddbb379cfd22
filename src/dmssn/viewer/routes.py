"""What the page may ask for. A scene is named, never given by its path."""

import json
from concurrent.futures import Future
from typing import TYPE_CHECKING, Annotated, Any

from PIL import Image
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route

from dmssn.errors import InputError, require
from dmssn.report.encoding import encoded
from dmssn.report.page import scene_page

if TYPE_CHECKING:
    from dmssn.tasks.correcting import Correcting
    from dmssn.viewer.keeper import Keeper

Pixel = Annotated[int, Field(gt=-(10**9), lt=10**9)]
EXACT_PIXELS = 500_000  # a picture of fewer is sent without loss


class Asked(BaseModel):
    """The fields of all requests, each of which uses some."""

    scene: str = ""
    points: list[tuple[Pixel, Pixel]] = Field(default=[(0, 0)], min_length=1)
    label: str = ""
    edit: str = ""
    radius: float = Field(default=0, ge=0, le=500)
    window: tuple[Pixel, Pixel, Pixel, Pixel] | None = None  # top, left, bottom, right
    side: int = Field(default=1000, ge=16, le=3000)
    bands: list[int] = []
    state: tuple[str, str] = ("", "")


class Answers:
    """A method for each request. It returns JSON's content, or a response."""

    def __init__(self, work: Correcting, keeper: Keeper) -> None:
        self.work, self.keeper = work, keeper

    def status(self, _: Asked) -> dict[str, Any]:
        """Cheap enough to ask for every second."""
        return self.keeper.status() | {"steps": len(self.work.journal.steps), "folder": str(self.work.folder.path)}

    def index(self, _: Asked) -> list[dict[str, Any]]:
        """Of all scenes."""
        return list(self.work.index.values())

    def stored(self, asked: Asked) -> dict[str, Any]:
        """A scene as its files hold it, for the overview."""
        return self.work.stored(asked.scene)

    def _shown(self, name: str) -> dict[str, Any]:
        scene = self.work.shown(name)
        return scene if scene["error"] else scene | {"labels": self.work.model.labels}

    def scene(self, asked: Asked) -> dict[str, Any]:
        """A scene under the model as it is now, and whether its files are `current` or about to be."""
        with self.keeper.giving_way():
            scene = self._shown(asked.scene)
            return scene | {"current": self.work.is_current(asked.scene) or self.work.is_owed(asked.scene)}

    def spectra(self, asked: Asked) -> list[Any] | None:
        """Of a scene's objects. Reading them takes as long as all else, so they follow its outlines."""
        with self.keeper.giving_way():
            return self.work.spectra(asked.scene, asked.state)

    def facts(self, asked: Asked) -> dict[str, Any]:
        """What can be shown of a scene before the network has seen it."""
        with self.keeper.giving_way():
            cube = self.work.scene(asked.scene).cube
            return {"shape": cube.shape, "wavelengths": None if cube.wavelengths is None else cube.wavelengths.tolist()}

    def picture(self, asked: Asked) -> Response:
        """Of a window."""
        with self.keeper.giving_way():
            scene = self.work.scene(asked.scene)
            top, left, bottom, right = asked.window or (0, 0, *scene.cube.shape[:2])
            rows, cols = scene.cube.shape[:2]
            require(0 <= top < bottom <= rows and 0 <= left < right <= cols, "That is outside the picture.")
            image = Image.fromarray(scene.picture(slice(top, bottom), slice(left, right), asked.side, asked.bands))
            kind = "PNG" if image.width * image.height < EXACT_PIXELS else "JPEG"
            return Response(encoded(image, kind), media_type=f"image/{kind.lower()}")

    def pixel(self, asked: Asked) -> list[float | None]:
        """Its spectrum."""
        values = self.work.scene(asked.scene).spectrum(*asked.points[0]).tolist()
        return [value if abs(value) < float("inf") else None for value in values]

    def _after_step(self, name: str) -> dict[str, Any]:
        self.keeper.corrected(name)
        return self._shown(name)

    def click(self, asked: Asked) -> dict[str, Any]:
        """Teach."""
        with self.keeper.giving_way():
            self.work.click(asked.scene, *asked.points[0], asked.label)
            return self._after_step(asked.scene)

    def edit(self, asked: Asked) -> dict[str, Any]:
        """Change one scene."""
        with self.keeper.giving_way():
            self.work.edit(asked.scene, asked.edit, asked.points, asked.radius)
            return self._after_step(asked.scene)

    def undo(self, _: Asked) -> dict[str, Any]:
        """The scene of the step that was taken back."""
        with self.keeper.giving_way():
            return self._after_step(self.work.undo())

    def apply(self, _: Asked) -> dict[str, Any]:
        """Start on all scenes."""
        self.keeper.apply_to_all()
        return {"command": self.work.command()}

    def cancel(self, _: Asked) -> dict[str, Any]:
        """Stop that."""
        self.keeper.cancel()
        return {}


def _route(answers: Future[Answers], name: str) -> Route:
    def respond(body: bytes) -> Response:
        try:
            content = getattr(answers.result(), name)(Asked.model_validate_json(body or "{}"))
        except (InputError, ValidationError, OSError) as error:
            return Response(json.dumps({"message": str(error)}), 400, media_type="application/json")
        # Not `JSONResponse`, which cannot encode a file name that is not valid Unicode.
        return (
            content if isinstance(content, Response) else Response(json.dumps(content), media_type="application/json")
        )

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, await request.body())

    return Route(f"/{name}", endpoint, methods=["POST"])


def application(answers: Future[Answers], secret: str) -> Starlette:
    """The page and its requests, under the secret path. The page is served at once; requests wait for `answers`."""
    routes = [_route(answers, name) for name in vars(Answers) if not name.startswith("_")]
    page = Route("/", lambda _: HTMLResponse("".join(scene_page("", [], live=True))))
    return Starlette(routes=[Mount(f"/{secret}", routes=[page, *routes])])
