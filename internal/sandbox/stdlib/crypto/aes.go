package crypto

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// Each mode takes whether to encrypt, a key and data, and then its own parameters.

var errDecryption = errors.New("Decryption failed: the key or the parameters are wrong, or the data has been changed")

// gcm also takes an IV, additional data and the tag's bits.
func gcm(call *stdlib.Call) ([]byte, error) {
	data, iv, additional, bits := call.Bytes(2), call.Bytes(3), call.Bytes(4), call.Int(5)
	block, err := aes.NewCipher(call.Bytes(1))
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains([]int{32, 64, 96, 104, 112, 120, 128}, bits):
		return nil, fmt.Errorf("The tagLength of AES-GCM must be 32, 64, 96, 104, 112, 120 or 128, not %d", bits)
	case len(iv) == 0:
		return nil, errors.New("The iv of AES-GCM may not be empty")
	}
	mode, err := cipher.NewGCMWithNonceSize(block, len(iv))
	if err != nil {
		return nil, err
	}
	if call.Bool(0) {
		return mode.Seal(nil, iv, data, additional)[:len(data)+bits/8], nil
	}
	n := len(data) - bits/8
	if n < 0 {
		return nil, errors.New("The data is shorter than its AES-GCM tag")
	}
	// Go opens no short tag together with an unusual IV. But sealing a ciphertext gives its plaintext, and sealing
	// that gives the whole tag.
	buffer := mode.Seal(nil, iv, data[:n], nil)
	if call.Stopped() {
		return nil, errStopped
	}
	sealed := mode.Seal(buffer[:0], iv, buffer[:n], additional)
	if subtle.ConstantTimeCompare(sealed[n:len(data)], data[n:]) != 1 {
		return nil, errDecryption
	}
	return mode.Open(sealed[:0], iv, sealed, additional)
}

// cbc also takes an IV.
func cbc(call *stdlib.Call) ([]byte, error) {
	data, iv := call.Bytes(2), call.Bytes(3)
	block, err := aes.NewCipher(call.Bytes(1))
	if err != nil {
		return nil, err
	}
	if len(iv) != aes.BlockSize {
		return nil, fmt.Errorf("The iv of AES-CBC must have 16 bytes, not %d", len(iv))
	}
	if call.Bool(0) {
		out := slices.Concat(data, padding(aes.BlockSize-len(data)%aes.BlockSize))
		mode := cipher.NewCBCEncrypter(block, iv)
		return out, inStrides(call.Run, len(out), func(from, to int) { mode.CryptBlocks(out[from:to], out[from:to]) })
	}
	if len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return nil, fmt.Errorf("AES-CBC decrypts one or more blocks of 16 bytes, not %d bytes", len(data))
	}
	out, mode := make([]byte, len(data)), cipher.NewCBCDecrypter(block, iv)
	if err := inStrides(call.Run, len(out), func(from, to int) { mode.CryptBlocks(out[from:to], data[from:to]) }); err != nil {
		return nil, err
	}
	n := int(out[len(out)-1])
	if n == 0 || n > aes.BlockSize || subtle.ConstantTimeCompare(out[len(out)-n:], padding(n)) != 1 {
		return nil, errDecryption
	}
	return out[:len(out)-n], nil
}

func padding(n int) []byte { return bytes.Repeat([]byte{byte(n)}, n) }

// ctr also takes the first block and the number of its low bits that count. Those wrap around without a carry.
func ctr(call *stdlib.Call) ([]byte, error) {
	data, counter, bits := call.Bytes(2), call.Bytes(3), call.Int(4)
	block, err := aes.NewCipher(call.Bytes(1))
	switch {
	case err != nil:
		return nil, err
	case len(counter) != aes.BlockSize:
		return nil, fmt.Errorf("The counter of AES-CTR must have 16 bytes, not %d", len(counter))
	case bits < 1 || bits > 128:
		return nil, fmt.Errorf("The length of AES-CTR must be from 1 to 128 bits, not %d", bits)
	}
	blocks := big.NewInt(int64((len(data) + aes.BlockSize - 1) / aes.BlockSize))
	period := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	if blocks.Cmp(period) > 0 {
		return nil, fmt.Errorf("A counter of %d bits would repeat within %d bytes", bits, len(data))
	}
	first := new(big.Int).SetBytes(counter)
	count := new(big.Int).Mod(first, period)
	wrap := len(data)
	if left := new(big.Int).Sub(period, count); left.Cmp(blocks) < 0 {
		wrap = int(left.Int64()) * aes.BlockSize
	}
	out := make([]byte, len(data))
	apply := func(iv, out, in []byte) error {
		stream := cipher.NewCTR(block, iv)
		return inStrides(call.Run, len(in), func(from, to int) { stream.XORKeyStream(out[from:to], in[from:to]) })
	}
	if err := apply(counter, out, data[:wrap]); err != nil {
		return nil, err
	}
	return out, apply(first.Sub(first, count).FillBytes(make([]byte, aes.BlockSize)), out[wrap:], data[wrap:])
}

// keyWrap is RFC 3394.
func keyWrap(call *stdlib.Call) ([]byte, error) {
	const intact = 0xa6a6a6a6a6a6a6a6
	wrapping, data := call.Bool(0), call.Bytes(2)
	block, err := aes.NewCipher(call.Bytes(1))
	if err != nil {
		return nil, err
	}
	var head []byte
	if wrapping {
		head = binary.BigEndian.AppendUint64(nil, intact)
	}
	if shortest := 24 - len(head); len(data) < shortest || len(data)%8 != 0 {
		return nil, fmt.Errorf("AES-KW needs a multiple of 8 bytes, and at least %d, not %d", shortest, len(data))
	}
	out := slices.Concat(head, data)
	check, words := binary.BigEndian.Uint64(out), len(out)/8-1
	var pair [aes.BlockSize]byte
	for i := range 6 * words {
		if i%4096 == 0 && call.Stopped() {
			return nil, errStopped
		}
		step := i
		if !wrapping {
			step = 6*words - 1 - i
		}
		word := out[8+step%words*8:][:8]
		copy(pair[8:], word)
		if wrapping {
			binary.BigEndian.PutUint64(pair[:], check)
			block.Encrypt(pair[:], pair[:])
			check = binary.BigEndian.Uint64(pair[:]) ^ uint64(step+1)
		} else {
			binary.BigEndian.PutUint64(pair[:], check^uint64(step+1))
			block.Decrypt(pair[:], pair[:])
			check = binary.BigEndian.Uint64(pair[:])
		}
		copy(word, pair[8:])
	}
	if wrapping {
		binary.BigEndian.PutUint64(out, check)
		return out, nil
	}
	if check != intact {
		return nil, errDecryption
	}
	return out[8:], nil
}
