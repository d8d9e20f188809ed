"""Two gloo processes give the gradients of one, through the operators and through the backend."""

import mlir_fuse.torch as fused
import torch
import torch.distributed as dist
import torch.nn.functional as F
from support import QUICK_INDUCTOR, eager_norm, finish, record_modules, start_python
from torch import nn
from torch.testing import assert_close


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.norm, self.mlp = fused.RMSNorm(64), fused.GatedMLP(64, 96)
        nn.init.normal_(self.norm.weight)

    def forward(self, x):
        return self.mlp(self.norm(x))


class PlainBlock(Block):
    def forward(self, x):
        x, mlp = eager_norm(x, self.norm.weight), self.mlp
        return mlp.down_proj(F.silu(mlp.gate_proj(x)) * mlp.up_proj(x))


def check_rank(rank, rendezvous):
    from torch._inductor import config
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    config.load_config(QUICK_INDUCTOR)
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    reference, batch = PlainBlock(), torch.randn(2, 5, 64, requires_grad=True)
    reference(batch).square().mean().backward()

    for is_sharded in (False, True):
        for model in (Block(), PlainBlock()):
            torch.compiler.reset()
            if is_sharded:
                wrapped = fully_shard(model, mesh=mesh)
            else:
                wrapped = nn.parallel.DistributedDataParallel(model)
            if isinstance(model, PlainBlock):
                wrapped = torch.compile(wrapped, backend="mlir_fuse")
            with record_modules() as modules:
                wrapped(batch[rank]).square().mean().backward()
            assert len(modules) == 4
            for ours, wanted in zip(model.parameters(), reference.parameters(), strict=True):
                gradient = ours.grad.full_tensor() if is_sharded else ours.grad
                assert_close(gradient, wanted.grad, rtol=1e-4, atol=1e-8)
    dist.destroy_process_group()


def test_ddp_and_fsdp(tmp_path):
    script = "import sys, test_distributed as t; t.check_rank(int(sys.argv[1]), sys.argv[2])"
    ranks = [
        start_python(script, rank, tmp_path / "meet", GLOO_SOCKET_IFNAME="lo") for rank in (0, 1)
    ]
    try:
        for process in ranks:
            finish(process)
    finally:
        for process in ranks:
            process.kill()
