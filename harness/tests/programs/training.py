"""training.py resnet|transformer|jax eager|compiled STEPS trains a model, and prints its first losses and its time."""

import sys
import time


def torch_steps(model, is_compiled):
    import torch
    import torchvision

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    if model == "resnet":
        network, shape = torchvision.models.resnet18(num_classes=10), (3, 64, 64)
    else:
        layer = torch.nn.TransformerEncoderLayer(128, 4, 256, batch_first=True)
        network, shape = torch.nn.Sequential(layer, torch.nn.Flatten(), torch.nn.Linear(128 * 32, 10)), (32, 128)
    inputs, labels = torch.randn(16, *shape).cuda(), torch.arange(16).cuda() % 10
    optimiser = torch.optim.SGD(network.cuda().parameters(), 0.01)
    forward = torch.compile(network) if is_compiled else network
    while True:
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(forward(inputs), labels)
        loss.backward()
        optimiser.step()
        yield loss


def jax_steps():
    import jax

    keys = jax.random.split(jax.random.key(0), 3)
    inputs, *weights = map(jax.random.normal, keys, [(32, 64), (64, 128), (128, 10)])
    labels = jax.nn.one_hot(jax.numpy.arange(32) % 10, 10)

    def loss_of(weights):
        return -(jax.nn.log_softmax(jax.nn.gelu(inputs @ weights[0]) @ weights[1] / 100) * labels).mean()

    @jax.jit
    def step(weights):
        loss, slopes = jax.value_and_grad(loss_of)(weights)
        return loss, [weight - slope for weight, slope in zip(weights, slopes, strict=True)]

    while True:
        loss, weights = step(weights)
        yield loss


steps = jax_steps() if sys.argv[1] == "jax" else torch_steps(sys.argv[1], sys.argv[2] == "compiled")
start = time.monotonic()
for number, loss in zip(range(int(sys.argv[3])), steps, strict=False):
    if number < 3:
        print(loss.item())
print(f"ends at {loss.item():.3g} after {time.monotonic() - start:.1f} s", file=sys.stderr)
