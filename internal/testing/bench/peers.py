"""BoTorch and Optuna as optimizers of labagent's `type: command`.

Arguments: botorch | botorch_ei | botorch_composite | botorch_multitask | optuna_gp | optuna_tpe,
the number of threads, [--version].
The script knows no problem: it hears of inputs, outputs and results like any child,
and of earlier campaigns in its options.
"""

import ast
import functools
import itertools
import json
import math
import operator
import os
import re
import resource
import sys
import warnings
from importlib.metadata import version

NAME, THREADS = sys.argv[1:3]
os.environ.update(OMP_NUM_THREADS=THREADS, MKL_NUM_THREADS=THREADS, OPENBLAS_NUM_THREADS=THREADS)
warnings.simplefilter("ignore")

if "--version" in sys.argv:
    libraries = ["optuna"] if NAME == "optuna_tpe" else [NAME.split("_")[0], "torch"]
    print(", ".join(f"{library} {version(library)}" for library in libraries))
    sys.exit()

if NAME.startswith("botorch"):
    import torch
    from botorch.acquisition.analytic import LogConstrainedExpectedImprovement, LogExpectedImprovement, PosteriorMean
    from botorch.acquisition.logei import qLogExpectedImprovement, qLogNoisyExpectedImprovement
    from botorch.acquisition.multi_objective.analytic import ExpectedHypervolumeImprovement
    from botorch.acquisition.multi_objective.logei import qLogExpectedHypervolumeImprovement, qLogNoisyExpectedHypervolumeImprovement
    from botorch.acquisition.multi_objective.objective import GenericMCMultiOutputObjective
    from botorch.acquisition.objective import GenericMCObjective
    from botorch.exceptions import ModelFittingError
    from botorch.fit import fit_gpytorch_mll
    from botorch.generation.gen import gen_candidates_scipy
    from botorch.models import ModelListGP, MultiTaskGP, SingleTaskGP
    from botorch.optim import optimize_acqf
    from botorch.sampling import SobolQMCNormalSampler
    from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.set_default_dtype(torch.float64)
    warnings.showwarning = lambda *_, **__: None
else:
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)


class Optuna:
    """A study on its defaults. Discrete inputs are searched by index."""

    def __init__(self, setup):
        self.inputs = setup["inputs"]
        self.goals = [o for o in setup["outputs"] if "objective" in o]
        self.limits = [o for o in setup["outputs"] if "max" in o]
        sampler = optuna.samplers.GPSampler if NAME == "optuna_gp" else optuna.samplers.TPESampler
        excess = (lambda trial: trial.user_attrs["excess"]) if self.limits else None
        self.study = optuna.create_study(
            directions=[goal["objective"] for goal in self.goals],
            sampler=sampler(seed=setup["seed"], constraints_func=excess),
        )
        self.space = {field["key"]: self.distribution(field) for field in self.inputs}
        self.asked = []

    @staticmethod
    def distribution(field):
        if field["type"] == "categorical":
            return CategoricalDistribution(range(len(field["values"])))
        if field["type"] == "discrete":
            return IntDistribution(0, len(field["values"]) - 1)
        return FloatDistribution(*field["bounds"], log=field.get("scale") == "log")

    def report(self, run):
        values = [run["outputs"][goal["key"]] for goal in self.goals]
        if self.asked:  # the benchmark answers in the order in which it asked
            trial = self.asked.pop(0)
            trial.set_user_attr("excess", [run["outputs"][o["key"]] - o["max"] for o in self.limits])
            self.study.tell(trial, values)
        else:  # earlier data, which the benchmark only gives on plain boxes
            self.study.add_trial(optuna.trial.create_trial(params=run["inputs"], distributions=self.space, values=values))

    def sample(self, count):
        for _ in range(count):
            self.asked.append(self.study.ask(self.space))
            chosen = self.asked[-1].params
            yield {f["key"]: f["values"][chosen[f["key"]]] if "values" in f else chosen[f["key"]] for f in self.inputs}


def fitted(model):
    try:
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    except ModelFittingError:
        model.eval()
    return model


def processes(x, y):
    """A process for each column of y. One by one they fit several times faster than together."""
    models = [fitted(SingleTaskGP(x, column[:, None])) for column in y.T]
    return ModelListGP(*models) if len(models) > 1 else models[0]


def gain(output, y):
    """Objectives are maximised; limits hold at or below 0."""
    return y - output["max"] if "max" in output else y if output["objective"] == "maximize" else -y


class BoTorch:
    """The default SingleTaskGP on the unit cube with one-hot categories, and qLogNEI or qLogNEHVI.

    botorch_ei takes their closed-form relatives instead, which cost a fraction and give no batches.
    """

    def __init__(self, setup):
        torch.manual_seed(setup["seed"])
        self.inputs, self.outputs = setup["inputs"], setup["outputs"]
        self.columns = [(f, name) for f in self.inputs for name in (f["values"] if f["type"] == "categorical" else [None])]
        self.mixture = bool(setup["linear"])  # the benchmark's only linear constraint: all inputs sum to 1
        self.most = setup["choose"][0]["max_count"] if setup["choose"] else None
        self.rows = setup["candidates"]
        if not self.rows and all("values" in field for field in self.inputs):
            keys = [field["key"] for field in self.inputs]
            self.rows = [dict(zip(keys, cell)) for cell in itertools.product(*(f["values"] for f in self.inputs))]
        self.table = torch.tensor([self.encode(row) for row in self.rows])
        self.untried = torch.ones(len(self.rows), dtype=torch.bool)
        self.sobol = torch.quasirandom.SobolEngine(len(self.inputs), scramble=True, seed=setup["seed"])
        self.x, self.y = [], []

    def scale(self, field):
        """The ends of a numeric input on its own scale, with the maps there and back."""
        ends = (0, 1) if self.mixture else field.get("bounds") or (min(field["values"]), max(field["values"]))
        there, back = (math.log, math.exp) if field.get("scale") == "log" else (float, float)
        return there(ends[0]), there(ends[1]), there, back

    def encode(self, point):
        x = []
        for field in self.inputs:
            value = point[field["key"]]
            if field["type"] == "categorical":
                x += [float(value == name) for name in field["values"]]
            else:
                lo, hi, there, _ = self.scale(field)
                x.append((there(value) - lo) / (hi - lo))
        return x

    def decode(self, x):
        x, point = iter(x.tolist()), {}
        for field in self.inputs:
            if field["type"] == "categorical":
                point[field["key"]] = max((next(x), name) for name in field["values"])[1]
            else:
                lo, hi, _, back = self.scale(field)
                value = back(lo + next(x) * (hi - lo))
                point[field["key"]] = value and min(max(value, field["bounds"][0]), field["bounds"][1])
        return point

    def draw(self, n):
        """Feasible points, encoded."""
        if self.mixture:
            d, least = len(self.inputs), self.inputs[0]["bounds"][0]
            count = torch.randint(1, self.most + 1, (n, 1)) if self.most else torch.full((n, 1), d)
            present = torch.rand(n, d).argsort(1) < count
            parts = torch.empty(n, d).exponential_() * present
            return present * least + (1 - least * count) * parts / parts.sum(1, keepdim=True)
        blocks = []
        for field, u in zip(self.inputs, self.sobol.draw(n, dtype=torch.float64).T):
            levels = len(field.get("values", []))
            blocks.append(torch.eye(levels)[(u * levels).long()] if levels else u[:, None])
        return torch.cat(blocks, 1)

    def report(self, run):
        self.x.append(self.encode(run["inputs"]))
        self.y.append(self.gains(run))

    def gains(self, run):
        return [gain(output, float(run["outputs"][output["key"]])) for output in self.outputs]  # JSON writes 3.0 as 3

    def ready(self):
        return len(self.x) >= max(5, len(self.inputs) + 1)

    def acquisition(self):
        x, y = torch.tensor(self.x), torch.tensor(self.y)
        self.model = processes(x, y)
        worst, best = y.min(0).values, y.max(0).values
        reference = worst - 0.1 * (best - worst)
        limited = [i for i, output in enumerate(self.outputs) if "max" in output]
        several = len(self.outputs) - len(limited) > 1
        if NAME == "botorch_ei":
            if several:
                return ExpectedHypervolumeImprovement(self.model, reference.tolist(), FastNondominatedPartitioning(reference, y))
            means = self.model.posterior(x).mean[(y[:, limited] <= 0).all(1), 0].detach()
            incumbent = means.max() if len(means) else worst[0]
            if limited:
                return LogConstrainedExpectedImprovement(self.model, incumbent, 0, {i: (None, 0.0) for i in limited})
            return LogExpectedImprovement(self.model, incumbent)
        if several:
            return qLogNoisyExpectedHypervolumeImprovement(self.model, reference, x, prune_baseline=True)
        first = GenericMCObjective(lambda s, X=None: s[..., 0])
        limits = [lambda s, i=i: s[..., i] for i in limited] or None
        return qLogNoisyExpectedImprovement(self.model, x, objective=first, constraints=limits, prune_baseline=True)

    def ranked(self, acquisition, rows):
        return rows[torch.cat([acquisition(part[:, None]) for part in self.table[rows].split(2048)]).argsort(descending=True)]

    def pick_row(self, acquisition):
        rows = self.untried.nonzero()[:, 0]
        if acquisition is None:
            row = rows[torch.randint(len(rows), ())]
        else:
            with torch.no_grad():
                if type(self) is BoTorch:
                    rows = self.ranked(LogExpectedImprovement(self.model, max(self.y)[0]), rows)[:256]
                row = self.ranked(acquisition, rows)[0]
        self.untried[row] = False
        return self.rows[row]

    def maximise(self, acquisition):
        d = len(self.columns)
        if not self.mixture and d == len(self.inputs):
            bounds = torch.tensor([[0.0] * d, [1.0] * d])
            brief = {}
            if NAME in ("botorch_ei", "botorch_composite") or len(self.outputs) > 1:  # the default 2,000 iterations take ten seconds there
                brief = {"options": {"maxiter": 50 if NAME == "botorch_ei" else 200}, "retry_on_optimization_warning": False}
            return optimize_acqf(acquisition, bounds, q=1, num_restarts=10, raw_samples=512, **brief)[0][0]
        screened = self.draw(2048)
        with torch.no_grad():
            starts = screened[acquisition(screened[:, None]).topk(3).indices]
        return max((self.polish(acquisition, start) for start in starts), key=lambda found: found[1])[0]

    def polish(self, acquisition, start):
        """Climbs from start, keeping its categories and its absent ingredients."""
        d = len(start)
        if self.mixture:
            lower, upper = (start > 0) * self.inputs[0]["bounds"][0], (start > 0) * 1.0
            sums = [(torch.arange(d), torch.ones(d), 1.0)]
        else:
            held = torch.tensor(["values" in f for f in self.inputs for _ in f.get("values", [0])])
            lower, upper, sums = start * held, torch.where(held, start, 1.0), None
        x = start
        if (upper > lower).sum() > 1:
            found = gen_candidates_scipy(start[None, None], acquisition, lower, upper, equality_constraints=sums)[0][0, 0]
            if not sums or abs(found.sum() - 1) < 1e-10:
                x = found.detach()
        return x, acquisition(x[None, None]).item()

    def sample(self, count):
        acquisition = self.acquisition() if self.ready() else None
        pending = []
        for _ in range(count):
            if acquisition and pending:
                acquisition.set_X_pending(torch.tensor(pending))
            if self.rows:
                point = self.pick_row(acquisition)
            else:
                point = self.decode(self.maximise(acquisition) if acquisition else self.draw(1)[0])
            pending.append(self.encode(point))
            yield point


def parse(formula):
    """A formula as Python, in which yield is no name."""
    python = re.sub(r"\byield\b", "yield_", formula).translate(str.maketrans({"^": "**", "?": "|", ":": "&"}))
    return ast.parse(python, mode="eval").body


def evaluate(node, value):
    """A formula on tensors. value(name) gives a number, and value(name, text) whether a category is that."""
    match node:
        case ast.Constant(number):
            return torch.tensor(float(number))
        case ast.Name(name):
            return value(name.removesuffix("_"))
        case ast.Compare(ast.Name(name), [ast.Eq()], [ast.Constant(text)]):
            return value(name, text)
        case ast.UnaryOp(ast.USub(), inner):
            return -evaluate(inner, value)
        case ast.BinOp(condition, ast.BitOr(), ast.BinOp(yes, ast.BitAnd(), no)):  # condition ? yes : no
            return torch.where(evaluate(condition, value), evaluate(yes, value), evaluate(no, value))
        case ast.BinOp(left, sign, right):
            signs = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv, ast.Pow: operator.pow}
            return signs[type(sign)](evaluate(left, value), evaluate(right, value))
        case ast.Call(ast.Name("min" | "max" as name), arguments):
            return functools.reduce(getattr(torch, name + "imum"), (evaluate(a, value) for a in arguments))
        case ast.Call(ast.Name(name), [argument]):
            return getattr(torch, name)(evaluate(argument, value))
    raise ValueError(f"cannot evaluate {ast.unparse(node)}")


class Composite(BoTorch):
    """A SingleTaskGP for each measurement, and qLogEI or qLogEHVI of the formulas over 128 Sobol samples."""

    def __init__(self, setup):
        super().__init__(setup)
        self.calculated = setup.get("formulas", {})
        texts = [self.calculated.get(output["key"], output["key"]) for output in self.outputs]
        self.formulas = [parse(text) for text in texts]
        self.measured, self.readings = None, []

    def report(self, run):
        super().report(run)
        self.measured = sorted(run["outputs"].keys() - self.calculated.keys())
        self.readings.append([float(run["outputs"][key]) for key in self.measured])

    def outcome(self, i, samples, X=None):
        """Output i. BoTorch gives a limit no X, so the benchmark's limits read only measurements."""

        def value(key, text=None):
            if key in self.measured:
                return samples[..., self.measured.index(key)]
            j, field = next((j, f) for j, (f, name) in enumerate(self.columns) if (f["key"], name) == (key, text))
            if text is not None:
                return X[..., j] > 0.5
            lo, hi, there, _ = self.scale(field)
            x = lo + X[..., j] * (hi - lo)
            return x.exp() if there is math.log else x

        return gain(self.outputs[i], evaluate(self.formulas[i], value)).expand(samples.shape[:-1])

    def acquisition(self):
        y = torch.tensor(self.y)
        model = processes(torch.tensor(self.x), torch.tensor(self.readings))
        sampler = SobolQMCNormalSampler(torch.Size([128]))
        limited = [i for i, output in enumerate(self.outputs) if "max" in output]
        worst, best = y.min(0).values, y.max(0).values
        if len(self.outputs) - len(limited) > 1:
            reference = worst - 0.1 * (best - worst)
            each = GenericMCMultiOutputObjective(lambda s, X=None: torch.stack([self.outcome(i, s, X) for i in range(len(self.outputs))], -1))
            return qLogExpectedHypervolumeImprovement(model, reference, FastNondominatedPartitioning(reference, y), sampler, each)
        kept = y[(y[:, limited] <= 0).all(1), 0]
        first = GenericMCObjective(functools.partial(self.outcome, 0))
        limits = [functools.partial(self.outcome, i) for i in limited] or None
        return qLogExpectedImprovement(model, kept.max() if len(kept) else worst[0], sampler, first, constraints=limits)


class MultiTask(BoTorch):
    """MultiTaskGP with LogEI, refitted at every fourth point. The first point is the best of the pooled earlier results' model."""

    def __init__(self, setup):
        super().__init__(setup)
        campaigns = setup["options"]["earlier"]
        self.earlier_x = [[*self.encode(run["inputs"]), task] for task, runs in enumerate(campaigns, 1) for run in runs]
        self.earlier_y = [self.gains(run) for runs in campaigns for run in runs]
        self.fits, self.settings = 0, {}

    def ready(self):
        return True

    def acquisition(self):
        x, y = torch.tensor(self.earlier_x + [[*x, 0] for x in self.x]), torch.tensor(self.earlier_y + self.y)
        if not self.x:
            return PosteriorMean(processes(x[:, :-1], y))
        model = MultiTaskGP(x, y, task_feature=-1, output_tasks=[0])
        if self.fits % 4 == 0:
            self.settings = dict(fitted(model).named_parameters())
        model.load_state_dict(self.settings, strict=False)
        self.fits += 1
        return LogExpectedImprovement(model.eval(), max(self.y)[0])


PEERS = {"botorch": BoTorch, "botorch_ei": BoTorch, "botorch_composite": Composite, "botorch_multitask": MultiTask}

for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "setup":
        peer = PEERS.get(NAME, Optuna)(message)
    elif message["type"] == "report":
        for result in message["results"]:
            limits = {key: float(bound[1:]) for key, bound in result.get("bounds", {}).items()}  # <5 counts as 5
            result["outputs"] |= result.get("readings", {}) | limits
            peer.report(result)
    else:
        points = list(peer.sample(message["count"]))
        peak = str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)  # kilobytes, for the timing tables
        print(json.dumps({"suggestions": [{"parameters": p, "replicate": True, "note": peak} for p in points]}), flush=True)
