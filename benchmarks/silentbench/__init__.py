"""A benchmark for recovering speech from video that has no sound.

This is the whole public interface. Its names load on first use, so that a command pays only for the
libraries that it needs.
"""

lazy from silentbench.datasets.catalogue import Data as Data
lazy from silentbench.errors import BenchError as BenchError
lazy from silentbench.errors import CannotRun as CannotRun
lazy from silentbench.errors import first_few as first_few
lazy from silentbench.lips.mouths import MouthSettings as MouthSettings
lazy from silentbench.lips.mouths import crop_mouths as crop_mouths
lazy from silentbench.media.audio import SAMPLE_RATE as SAMPLE_RATE
lazy from silentbench.media.footage import open_footage as open_footage
lazy from silentbench.media.formats import open_video as open_video
lazy from silentbench.media.spectrogram import griffin_lim as griffin_lim
lazy from silentbench.media.spectrogram import log_mel as log_mel
lazy from silentbench.media.spectrogram import mel_filters as mel_filters
lazy from silentbench.media.video import Video as Video
lazy from silentbench.media.view import View as View
lazy from silentbench.metrics.error_rate import count_edits as count_edits
lazy from silentbench.progress import duration as duration
lazy from silentbench.progress import notify as notify
lazy from silentbench.progress import progress_bar as progress_bar
lazy from silentbench.progress import track as track
lazy from silentbench.report.building import leaderboard as leaderboard
lazy from silentbench.report.printing import table as table
lazy from silentbench.reproduction.reproducing import reproduce as reproduce
lazy from silentbench.results.folder import read_result as read_result
lazy from silentbench.results.result import Result as Result
lazy from silentbench.runner.caching import cache_contents as cache_contents
lazy from silentbench.runner.caching import clear_cache as clear_cache
lazy from silentbench.runner.comparing import compare as compare
lazy from silentbench.runner.data import check_data as check_data
lazy from silentbench.runner.data import split_data as split_data
lazy from silentbench.runner.exporting import export_data as export_data
lazy from silentbench.runner.extracting import extract as extract
lazy from silentbench.runner.getting import get_data as get_data
lazy from silentbench.runner.listing import catalogue as catalogue
lazy from silentbench.runner.running import run as run
lazy from silentbench.runner.scaffolding import new_system as new_system
lazy from silentbench.runner.scoring import score as score
lazy from silentbench.runner.simulating import simulate_data as simulate_data
lazy from silentbench.runner.submitting import submit as submit
lazy from silentbench.runner.training import train as train
lazy from silentbench.runner.transcribing import transcribe as transcribe
lazy from silentbench.runner.verifying import verify as verify
lazy from silentbench.spreading import cluster as cluster
lazy from silentbench.spreading import spread as spread
lazy from silentbench.spreading import spread_past_errors as spread_past_errors
lazy from silentbench.storage import atomic as atomic
lazy from silentbench.storage import read_text as read_text
lazy from silentbench.systems.checkpoints import WORK as WORK
lazy from silentbench.systems.config import sweep as sweep
lazy from silentbench.tasks.catalogue import normalise as normalise
lazy from silentbench.tasks.inputs import Example as Example
lazy from silentbench.tasks.inputs import Input as Input
lazy from silentbench.tasks.signal_cache import cached as cached
lazy from silentbench.validation import Checked as Checked
lazy from silentbench.vibration.pas import extract_pas as extract_pas
lazy from silentbench.vibration.recovery import recover_sound as recover_sound
lazy from silentbench.vibration.settings import Grid as Grid
lazy from silentbench.vibration.settings import PasSettings as PasSettings

__all__ = [name for name in dir() if not name.startswith("_")]
