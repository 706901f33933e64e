"""Tiny Hugging Face models with random weights."""

from tests import toy


def write_encoder(folder):
    """A BERT with a vocabulary of the toy words."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", ".", *toy.FILLER, *(w for c in toy.CUES.values() for w in c)]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=48, **sizes)).save_pretrained(folder)
    return folder


def write_encoder_decoder(folder, architecture="t5"):
    """A tiny T5 or BART that reads bytes. Like KoBART's, the BART's tokenizer adds no special token."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    from tests.titles.news import articles

    tokenizer, sample = Tokenizer(models.BPE()), articles(30, 0)
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    alphabet, special = pre_tokenizers.ByteLevel.alphabet(), {"pad_token": "<pad>", "eos_token": "</s>"}
    trainer = trainers.BpeTrainer(
        special_tokens=[*special.values()], initial_alphabet=alphabet, min_frequency=7, show_progress=False
    )
    tokenizer.train_from_iterator([*sample.texts, *sample.titles], trainer)
    shared = {"vocab_size": tokenizer.get_vocab_size(), "d_model": 16, "pad_token_id": 0, "eos_token_id": 1}
    if architecture == "t5":
        tokenizer.post_processor = processors.TemplateProcessing(
            single="$A </s>", special_tokens=[("</s>", 1)]
        )
        sizes = {"d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
        config = transformers.T5Config(**shared, **sizes, decoder_start_token_id=0)
    else:
        sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
        sizes = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
        ids = {"bos_token_id": 1, "decoder_start_token_id": 1, "forced_eos_token_id": 1}
        config = transformers.BartConfig(**shared, **sizes, **ids, max_position_embeddings=70, dropout=0.0)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    torch.manual_seed(0)
    network = transformers.AutoModelForSeq2SeqLM.from_config(config)
    network.generation_config.min_length = 40  # as one tuned for summaries has
    network.save_pretrained(folder)
    return folder
