"""The terms that a report spells out, if it uses them."""

import re

TERMS = {
    "ACER": "Average classification error rate: the mean of the two error rates, taking the worst "
    "species.",
    "APCER": "Attack presentation classification error rate: the share of attacks that are missed.",
    "AUC": "Area under the ROC curve: the chance that an attack scores as more suspect than a bona "
    "fide sample. Guessing gives 50%.",
    "Bona fide": "Honest: not an attack.",
    "BPCER": "Bona fide presentation classification error rate: the share of bona fide samples "
    "that are flagged.",
    "BPCER10": "The share of bona fide samples that are flagged when 10% of attacks are missed.",
    "BPCER20": "The share of bona fide samples that are flagged when 5% of attacks are missed.",
    "BSCER": "Bona fide sample classification error rate: the share of bona fide photos that are "
    "flagged as morphs.",
    "D-EER": "Detection equal error rate: the error where attacks are missed as often as bona fide "
    "samples are flagged.",
    "DET": "Detection error trade-off: one error rate against the other, over all thresholds.",
    "EER": "Equal error rate: the error at the threshold where both kinds are equally frequent.",
    "FMR": "False match rate: the share of pairs of different people that match.",
    "FNMR": "False non-match rate: the share of pairs of one person that do not match.",
    "HTER": "Half total error rate: the mean of the two error rates, with all species pooled.",
    "IAPAR": "Impostor attack presentation accept rate: the share of attacks that are accepted as "
    "their target.",
    "IAPMR": "Impostor attack presentation match rate: the share of attacks' comparisons that "
    "match the target.",
    "MACER": "Morphing attack classification error rate: the share of morphs that are missed.",
    "Mated": "Two pictures of one person; non-mated pictures show different people.",
    "MMPMR": "Mated morph presentation match rate: the share of morphs that match every "
    "contributor at least once.",
    "ProdAvg-MMPMR": "The chance that one attempt by each contributor matches, averaged over the "
    "morphs.",
    "RIAPAR": "Relative IAPAR: IAPAR plus FNMR, so that a strict threshold earns nothing.",
    "RMMR": "Relative morph match rate: MMPMR plus FNMR, so that a strict threshold earns nothing.",
    "ROC": "Receiver operating characteristic: bona fide samples that pass against attacks that "
    "pass, over all thresholds.",
    "Species": "A kind of attack, such as one printer or one morphing tool.",
}


def terms_used(text: str) -> dict[str, str]:
    """The terms that occur in `text` as whole words, with their meanings."""
    return {
        term: meaning
        for term, meaning in TERMS.items()
        if re.search(rf"(?<![\w-]){term}\b", text, 0 if term.isupper() else re.IGNORECASE)
    }
