_base_: [../lsdm.yml, common.yml]
name: shiq_lsdm

path:
  pretrain_network_dem: experiments/shiq_dem
