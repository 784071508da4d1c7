# Table 3: the three runs of options/paper/shiq/. The test masks say where to score, and the model never sees them.
name: shiq
aligned: true

path:
  pretrain_network_dem: experiments/shiq_dem
  pretrain_network_lsdm: experiments/shiq_lsdm
  pretrain_network_gcr: experiments/shiq_gcr

datasets:
  SHIQ:
    dataroot: datasets/SHIQ/test
