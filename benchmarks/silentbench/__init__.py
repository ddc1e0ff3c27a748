"""A benchmark for recovering speech from video that has no sound.

This is the whole public interface. Its names load on first use, so that a command pays only for the
libraries that it needs.
"""

lazy from silentbench.commands.cache import cache_contents as cache_contents
lazy from silentbench.commands.cache import clear_cache as clear_cache
lazy from silentbench.commands.data_check import check_data as check_data
lazy from silentbench.commands.data_export import export_data as export_data
lazy from silentbench.commands.data_get import get_data as get_data
lazy from silentbench.commands.data_pack import pack_data as pack_data
lazy from silentbench.commands.data_simulate import simulate_data as simulate_data
lazy from silentbench.commands.data_split import split_data as split_data
lazy from silentbench.commands.extract import extract as extract
lazy from silentbench.commands.leaderboard import leaderboard as leaderboard
lazy from silentbench.commands.list import catalogue as catalogue
lazy from silentbench.commands.new_system import new_system as new_system
lazy from silentbench.commands.record_cut import record_cut as record_cut
lazy from silentbench.commands.record_playlist import record_playlist as record_playlist
lazy from silentbench.commands.recover import recover as recover
lazy from silentbench.commands.reproduce import reproduce as reproduce
lazy from silentbench.commands.rescore import rescore as rescore
lazy from silentbench.commands.run import run as run
lazy from silentbench.commands.score import score as score
lazy from silentbench.commands.show import show as show
lazy from silentbench.commands.submit import submit as submit
lazy from silentbench.commands.table import table as table
lazy from silentbench.commands.train import train as train
lazy from silentbench.commands.transcribe import transcribe as transcribe
lazy from silentbench.commands.verify import verify as verify
lazy from silentbench.datasets.corpus import Corpus as Corpus
lazy from silentbench.datasets.data import Data as Data
lazy from silentbench.datasets.items import Item as Item
lazy from silentbench.devices import resolve_device as resolve_device
lazy from silentbench.errors import BenchError as BenchError
lazy from silentbench.errors import CannotRun as CannotRun
lazy from silentbench.errors import first_few as first_few
lazy from silentbench.evaluation.dev import score_dev as score_dev
lazy from silentbench.lips.mouths import MouthSettings as MouthSettings
lazy from silentbench.lips.mouths import crop_mouths as crop_mouths
lazy from silentbench.media.audio import SAMPLE_RATE as SAMPLE_RATE
lazy from silentbench.media.face_video import open_footage as open_footage
lazy from silentbench.media.readers import open_video as open_video
lazy from silentbench.media.spectrogram import griffin_lim as griffin_lim
lazy from silentbench.media.spectrogram import log_mel as log_mel
lazy from silentbench.media.spectrogram import mel_filters as mel_filters
lazy from silentbench.media.video import Video as Video
lazy from silentbench.media.video import VideoReader as VideoReader
lazy from silentbench.media.video import View as View
lazy from silentbench.metrics.metric import Metric as Metric
lazy from silentbench.metrics.normalise import normalise as normalise
lazy from silentbench.metrics.text import ErrorRate as ErrorRate
lazy from silentbench.metrics.text import count_edits as count_edits
lazy from silentbench.parallel import cluster as cluster
lazy from silentbench.parallel import spread as spread
lazy from silentbench.parallel import spread_past_errors as spread_past_errors
lazy from silentbench.progress import duration as duration
lazy from silentbench.progress import notify as notify
lazy from silentbench.progress import progress_bar as progress_bar
lazy from silentbench.progress import track as track
lazy from silentbench.results.compare import compare as compare
lazy from silentbench.results.folder import read_result as read_result
lazy from silentbench.results.result import Result as Result
lazy from silentbench.settings import Checked as Checked
lazy from silentbench.signal_cache import cached as cached
lazy from silentbench.storage import atomic as atomic
lazy from silentbench.storage import read_text as read_text
lazy from silentbench.systems.checkpoint import WORK as WORK
lazy from silentbench.systems.curve import plot as plot
lazy from silentbench.systems.overrides import sweep as sweep
lazy from silentbench.tasks.inputs import Example as Example
lazy from silentbench.tasks.inputs import Input as Input
lazy from silentbench.tasks.task import ANY_LANGUAGE as ANY_LANGUAGE
lazy from silentbench.tasks.task import Task as Task
lazy from silentbench.vibration.pas import extract_pas as extract_pas
lazy from silentbench.vibration.pooled_sound import recover_sound as recover_sound
lazy from silentbench.vibration.settings import Grid as Grid
lazy from silentbench.vibration.settings import PasSettings as PasSettings
lazy from silentbench.vibration.simulator.surface import MATERIALS as MATERIALS

__all__ = [name for name in dir() if not name.startswith("_")]
