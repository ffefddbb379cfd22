from . import metrics as metrics
from . import models as models
from . import nn as nn
from .cube import Cube as Cube
from .errors import InputError as InputError
from .io.cubes import read as read
from .models.loading import list_models as list_models
from .models.loading import load_model as load_model
from .tasks.classify import classify as classify
from .tasks.detect import detect as detect
from .tasks.encode import decode as decode
from .tasks.encode import encode as encode
from .tasks.evaluate import evaluate as evaluate
from .tasks.export import export as export
from .tasks.homogenize import homogenize as homogenize
from .tasks.info import info as info
from .tasks.measure import measure as measure
from .tasks.predict import predict as predict
from .tasks.simulate import demo as demo
from .tasks.simulate import simulate as simulate
from .tasks.teach import teach as teach
from .tasks.train import train as train
from .viewer.server import view as view

__version__: str
