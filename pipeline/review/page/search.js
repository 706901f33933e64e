// Finding a class by part of its name, also while a Korean syllable is half typed, or by initial consonants.

const INITIALS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ";
const FINALS = "ㄱ ㄲ ㄱㅅ ㄴ ㄴㅈ ㄴㅎ ㄷ ㄹ ㄹㄱ ㄹㅁ ㄹㅂ ㄹㅅ ㄹㅌ ㄹㅍ ㄹㅎ ㅁ ㅂ ㅂㅅ ㅅ ㅆ ㅇ ㅈ ㅊ ㅋ ㅌ ㅍ ㅎ".split(" ");
const WORD_GAP = /[\s_]|-(?!\d)/g; // as in class_names.py

// On the way to 배송 the box holds 뱃, so a final consonant must equal the next initial one.
function keystrokes(text) {
  return text
    .normalize("NFD")
    .toLowerCase()
    .replace(/[\u1100-\u1112]/g, (jamo) => INITIALS[jamo.charCodeAt(0) - 0x1100])
    .replace(/[\u11a8-\u11c2]/g, (jamo) => FINALS[jamo.charCodeAt(0) - 0x11a8])
    .replace(/[\u0300-\u036f]/g, "")
    .replace(WORD_GAP, "");
}

function initials(text) {
  return [...text.matchAll(/[가-힣]/g)].map(([syllable]) => keystrokes(syllable)[0]).join("");
}

export function sameName(a, b) {
  const plain = (name) => name.normalize("NFC").toLowerCase().replace(WORD_GAP, "") || name;
  return plain(a) === plain(b);
}

// The classes that hold every typed word: the very name first, then names that start so.
// On a tree, `pathOf` gives a class's joined path, and the words may be anywhere in it.
export function findClasses(classes, query, pathOf) {
  const words = query.split(/[\s>]+/).map(keystrokes);
  const holds = (path, word) => keystrokes(path).includes(word) || initials(path).includes(word);
  const isNamed = (name) => sameName(name, query) || sameName(pathOf(name), query);
  const starts = (name) => keystrokes(name).startsWith(words[0]);
  const rank = (name) => (isNamed(name) ? 0 : starts(name) || starts(pathOf(name)) ? 1 : 2);
  return classes
    .filter((name) => words.every((word) => holds(pathOf(name), word)))
    .sort((a, b) => rank(a) - rank(b) || pathOf(a).localeCompare(pathOf(b)));
}
