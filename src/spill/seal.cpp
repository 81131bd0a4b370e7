#include "spill/seal.hpp"

#include <cstring>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "model/hash.hpp"
#include "spill/storage.hpp"

namespace spillway::spill {
namespace {

class Checksum final : public Seal {
 public:
  Tag close(std::uint64_t offset, std::span<char> block) override {
    const std::uint64_t sum = model::hash({block.data(), block.size()}, offset);
    Tag tag{};
    std::memcpy(tag.data(), &sum, sizeof sum);
    return tag;
  }

  bool open(std::uint64_t offset, std::span<char> block, Tag tag) override { return close(offset, block) == tag; }
};

class Encryption final : public Seal {
 public:
  Encryption() {
    std::array<unsigned char, 32> key{};
    const bool keyed = cipher_ && RAND_priv_bytes(key.data(), key.size()) == 1 &&
                       EVP_CipherInit_ex(cipher_.get(), EVP_aes_256_gcm(), nullptr, key.data(), nullptr, encrypt) == 1;
    OPENSSL_cleanse(key.data(), key.size());
    if (!keyed) io_failed("OpenSSL cannot make a key for a spill file");
  }

  Tag close(std::uint64_t offset, std::span<char> block) override {
    Tag tag{};
    if (!(transform(encrypt, offset, block) && finish() && exchange(EVP_CTRL_AEAD_GET_TAG, tag))) {
      io_failed("OpenSSL cannot encrypt a spill file");
    }
    return tag;
  }

  bool open(std::uint64_t offset, std::span<char> block, Tag tag) override {
    return transform(decrypt, offset, block) && exchange(EVP_CTRL_AEAD_SET_TAG, tag) && finish();
  }

 private:
  enum Direction { decrypt = 0, encrypt = 1 };

  bool transform(Direction direction, std::uint64_t offset, std::span<char> block) {
    std::array<unsigned char, 12> nonce{};
    std::memcpy(nonce.data(), &offset, sizeof offset);
    auto* const bytes = reinterpret_cast<unsigned char*>(block.data());
    int length = 0;
    return EVP_CipherInit_ex(cipher_.get(), nullptr, nullptr, nullptr, nonce.data(), direction) == 1 &&
           EVP_CipherUpdate(cipher_.get(), bytes, &length, bytes, static_cast<int>(block.size())) == 1;
  }

  bool finish() {
    unsigned char nothing = 0;
    int length = 0;
    return EVP_CipherFinal_ex(cipher_.get(), &nothing, &length) == 1;
  }

  bool exchange(int request, Tag& tag) {
    return EVP_CIPHER_CTX_ctrl(cipher_.get(), request, static_cast<int>(tag.size()), tag.data()) == 1;
  }

  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
};

}  // namespace

std::unique_ptr<Seal> Seal::make(Protection protection) {
  if (protection == Protection::encryption) return std::make_unique<Encryption>();
  return std::make_unique<Checksum>();
}

}  // namespace spillway::spill
